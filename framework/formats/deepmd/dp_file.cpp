#include <highfive/H5File.hpp>
#include <highfive/H5Utility.hpp>

#include "deepwell/formats/config_file.h"
#include "deepwell/formats/deepmd/tree.h"

namespace deepwell::deepmd {

Tree read_dp(const Path& path) {
  const HighFive::SilenceHDF5 quiet;
  const HighFive::File file(path.string(), HighFive::File::ReadOnly);
  if (!file.hasAttribute("json")) throw Error("it is an HDF5 file, but not a DeePMD-kit model");
  Tree tree{parse_json(file.getAttribute("json").read<std::string>()), {}};

  // DeePMD-kit does not compress, so a file holds no more numbers than it has bytes.
  auto numbers_left = static_cast<std::int64_t>(std::filesystem::file_size(path));
  for (const std::string& name : file.listObjectNames()) {
    const HighFive::DataSet dataset = file.getDataSet(name);
    const HighFive::DataTypeClass kind = dataset.getDataType().getClass();
    if (kind != HighFive::DataTypeClass::Float && kind != HighFive::DataTypeClass::Integer)
      continue;
    Dims dims;
    for (const std::size_t length : dataset.getDimensions())
      dims.push_back(static_cast<std::int64_t>(length));
    numbers_left -= dims.count();
    if (numbers_left < 0)
      throw Error("{} has shape {}, which the file is too small for", name, dims);
    const Array array(DType::float64, dims);
    if (array.size() > 0) dataset.read_raw(array.as<double>().data());
    tree.arrays["/" + name] = array;
  }
  return tree;
}

}  // namespace deepwell::deepmd
