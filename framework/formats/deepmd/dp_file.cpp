#include <algorithm>
#include <cmath>
#include <highfive/H5File.hpp>
#include <highfive/H5Utility.hpp>

#include "deepwell/base/hdf5_image.h"
#include "deepwell/formats/config_file.h"
#include "deepwell/formats/deepmd/tree.h"
#include "deepwell/formats/nested_lists.h"

namespace deepwell::deepmd {
namespace {

/// Nothing for strings and other things that are not numbers.
std::optional<DType> dtype_for(const HighFive::DataType& type) {
  const bool is_wide = type.getSize() > 4;
  switch (type.getClass()) {
    case HighFive::DataTypeClass::Float:
      return is_wide ? DType::float64 : DType::float32;
    case HighFive::DataTypeClass::Integer:
      return is_wide || type == HighFive::create_datatype<std::uint32_t>() ? DType::int64
                                                                           : DType::int32;
    default:
      if (type == HighFive::create_datatype<bool>()) return DType::boolean;
      return std::nullopt;
  }
}

HighFive::DataType hdf5_type(DType dtype) {
  if (dtype == DType::boolean) return HighFive::create_datatype<bool>();
  if (dtype == DType::int32) return HighFive::create_datatype<std::int32_t>();
  if (dtype == DType::int64) return HighFive::create_datatype<std::int64_t>();
  if (dtype == DType::float32) return HighFive::create_datatype<float>();
  return HighFive::create_datatype<double>();
}

/// JSON would turn them into null.
void check_finite(const Json& node) {
  if (node.is_number_float() && !std::isfinite(node.get<double>()))
    throw Error("a setting is {}, which a .dp file cannot hold", node.get<double>());
  if (node.is_structured()) std::ranges::for_each(node, check_finite);
}

}  // namespace

Tree read_dp(const Path& path) {
  const HighFive::SilenceHDF5 quiet;
  const HighFive::File file(path.string(), HighFive::File::ReadOnly);
  if (!file.hasAttribute("json")) throw Error("it is an HDF5 file, but not a DeePMD-kit model");
  Tree tree{parse_json(file.getAttribute("json").read<std::string>()), {}};

  // DeePMD-kit does not compress, so a file holds no more numbers than it has bytes.
  auto numbers_left = static_cast<std::int64_t>(std::filesystem::file_size(path));
  for (const std::string& name : file.listObjectNames()) {
    const HighFive::DataSet dataset = file.getDataSet(name);
    const std::optional<DType> dtype = dtype_for(dataset.getDataType());
    if (!dtype) continue;
    Dims dims;
    for (const std::size_t length : dataset.getDimensions())
      dims.push_back(static_cast<std::int64_t>(length));
    numbers_left -= dims.count();
    if (numbers_left < 0)
      throw Error("{} has shape {}, which the file is too small for", name, dims);
    const Array array(*dtype, dims);
    if (array.size() > 0) dataset.read_raw(array.bytes().data(), hdf5_type(*dtype));
    if (dtype == DType::boolean) {
      for (std::byte& byte : array.bytes()) byte = std::min(byte, std::byte{1});
    }
    tree.arrays["/" + name] = array;
  }
  return tree;
}

void write_dp(const Path& path, const Tree& tree) {
  const HighFive::SilenceHDF5 quiet;
  HighFive::File file = hdf5_in_memory(path);

  int count = 0;
  const Json root = tree.map_variables([&](const Json& variable) -> Json {
    // Every variable must be a dataset here, even a plain number.
    const DType plain = variable.is_boolean()          ? DType::boolean
                        : variable.is_number_integer() ? DType::int64
                                                       : DType::float64;
    Array array = variable.is_string() ? tree.array(variable) : from_lists(variable, plain);
    if (is_half(array.dtype())) array = array.converted(DType::float32);
    std::string name = fmt::format("/variable_{:04}", count++);
    const HighFive::DataSpace space = array.dims().rank() == 0
                                          ? HighFive::DataSpace::Scalar()
                                          : HighFive::DataSpace(std::vector<std::size_t>(
                                                array.dims().begin(), array.dims().end()));
    const HighFive::DataType type = hdf5_type(array.dtype());
    HighFive::DataSet dataset = file.createDataSet(name, space, type);
    if (array.size() > 0) dataset.write_raw(array.bytes().data(), type);
    return name;
  });
  check_finite(root);
  file.createAttribute("json", root.dump());
  write_file(path, image_of(file));
}

}  // namespace deepwell::deepmd
