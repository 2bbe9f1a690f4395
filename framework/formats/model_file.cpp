#include "deepwell/formats/model_file.h"

#include <algorithm>
#include <cmath>

#include "deepwell/base/log.h"
#include "deepwell/formats/deepmd/convert.h"
#include "deepwell/formats/dw_file.h"

namespace deepwell {
namespace {

constexpr std::string_view kTrainingPrefix = "training.";
constexpr std::size_t kStartBytes = 1024;  // Enough to tell the format.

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
  Record model{record.config.at("model"), {}};
  State training;
  for (const auto& [path, array] : record.state) {
    if (path.starts_with(kTrainingPrefix)) {
      training[path.substr(kTrainingPrefix.size())] = array;
    } else {
      model.state[path] = array;
    }
  }
  return {deserialize<ModelSettings>(model), training};
}

ModelFile parse_model_file(const Path& path, std::string_view start, const std::string& head) {
  if (path.extension() == ".pt2") {
    throw Error("a .pt2 holds compiled code. Give the .pt checkpoint that it was frozen from");
  }
  if (deepmd::looks_like_torch(start))
    return {deepmd::import_model(deepmd::read_torch(path), head)};
  if (!head.empty()) throw Error("it is not a multi-task model, and has no head '{}'", head);
  if (looks_like_dw(start)) return split_record(parse_dw(read_file(path)));
  if (start.starts_with("\x89HDF\r\n\x1a\n")) return {deepmd::import_model(deepmd::read_dp(path))};
  const auto is_control = [](unsigned char byte) { return byte < ' ' && std::isspace(byte) == 0; };
  if (start.empty() || std::ranges::any_of(start, is_control)) {
    throw Error(
        "it is not a .dw, .dp, .yaml, .pt or .pth model. DeePMD-kit converts its other formats: "
        "dp convert-backend {} model.dp",
        path.filename().string());
  }
  return {deepmd::import_model(deepmd::parse_yaml_tree(read_text(path)))};
}

}  // namespace

ModelFile read_model_file(const Path& path, const std::string& head) {
  const std::string start = read_file(path, kStartBytes);
  return within(path.string(), [&] {
    ModelFile file = parse_model_file(path, start, head);
    check_finite(state_of(*file.model));
    if (file.model->depends_on_atom_order()) {
      log_warning(
          "{}: as in DeePMD-kit, this model's results depend on the order of the atoms: an empty "
          "neighbour slot takes the type of the frame's first atom",
          path.string());
    }
    return file;
  });
}

std::unique_ptr<Model> load_model(const Path& path, const std::string& head) {
  return read_model_file(path, head).model;
}

std::vector<std::string> model_heads(const Path& path) {
  if (!deepmd::looks_like_torch(read_file(path, kStartBytes))) return {};
  return within(path.string(), [&] { return deepmd::head_names(deepmd::read_torch(path)); });
}

bool is_deepmd_name(const Path& path) {
  const std::string suffix = lowercase(path.extension().string());
  return suffix == ".dp" || suffix == ".hdf5" || suffix == ".yaml" || suffix == ".yml";
}

void export_model(const Path& path, Model& model) {
  if (!is_deepmd_name(path)) return save_model(path, model);
  const deepmd::Tree tree = within("not writing " + path.string(), [&] {
    check_finite(state_of(model));
    return deepmd::export_model(model);
  });
  (lowercase(path.extension().string()).starts_with(".y") ? deepmd::write_yaml : deepmd::write_dp)(
      path, tree);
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
