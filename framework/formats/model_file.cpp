#include "deepwell/formats/model_file.h"

#include <algorithm>
#include <cmath>

#include "deepwell/formats/deepmd/import.h"
#include "deepwell/formats/dw_file.h"

namespace deepwell {
namespace {

constexpr std::string_view kTrainingPrefix = "training.";

template <class T>
bool has_non_finite(const Array& array) {
  return array.dtype() == dtype_of<T>() &&
         !std::ranges::all_of(array.as<T>(), [](T value) { return std::isfinite(value); });
}

void check_finite(const State& state) {
  for (const auto& [path, array] : state) {
    if (has_non_finite<float>(array) || has_non_finite<double>(array)) {
      throw Error("the array {} has numbers that are not finite", path);
    }
  }
}

ModelFile split_record(const Record& record) {
  ModelFile file{{record.config.at("model"), {}}, {}};
  for (const auto& [path, array] : record.state) {
    if (path.starts_with(kTrainingPrefix)) {
      file.training[path.substr(kTrainingPrefix.size())] = array;
    } else {
      file.model.state[path] = array;
    }
  }
  return file;
}

ModelFile parse_model_file(const Path& path, std::string_view start) {
  if (looks_like_dw(start)) return split_record(parse_dw(read_file(path)));
  if (start.starts_with("\x89HDF\r\n\x1a\n"))
    return {deepmd::import_model(deepmd::read_dp(path)), {}};
  const auto is_control = [](unsigned char byte) { return byte < ' ' && std::isspace(byte) == 0; };
  if (start.empty() || std::ranges::any_of(start, is_control)) {
    throw Error(
        "it is not a .dw, .dp or .yaml model. DeePMD-kit converts its other formats: "
        "dp convert-backend {} model.dp",
        path.filename().string());
  }
  return {deepmd::import_model(deepmd::parse_yaml_tree(read_text(path))), {}};
}

}  // namespace

ModelFile read_model_file(const Path& path) {
  const std::string start = read_file(path, 1024);
  return within(path.string(), [&] {
    ModelFile file = parse_model_file(path, start);
    check_finite(file.model.state);
    return file;
  });
}

std::unique_ptr<Model> load_model(const Path& path) {
  const ModelFile file = read_model_file(path);
  return within(path.string(), [&] { return deserialize<ModelSettings>(file.model); });
}

void save_model(const Path& path, Model& model, const State& training) {
  Record record = serialize(model.settings(), model);
  record.config = Json{{"model", record.config}};
  for (const auto& [name, array] : training)
    record.state[std::string(kTrainingPrefix) + name] = array;
  within("not writing " + path.string(), [&] { check_finite(record.state); });
  write_dw(path, record);
}

}  // namespace deepwell
