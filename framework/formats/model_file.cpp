#include "deepwell/formats/model_file.h"

#include <algorithm>

#include "deepwell/formats/checkpoints.h"
#include "deepwell/formats/deepmd/convert.h"
#include "deepwell/formats/dw_file.h"
#include "deepwell/tensorflow/potentials/rebuild.h"

namespace deepwell {
namespace {

constexpr std::size_t kStartBytes = tensorflow::kTellingBytes;  // Enough for the others too.

ModelFile parse_model_file(const Path& path, std::string_view start, const std::string& head) {
  if (path.extension() == ".pt2") {
    throw Error("a .pt2 holds compiled code. Give the .pt checkpoint that it was frozen from");
  }
  if (deepmd::looks_like_torch(start))
    return {deepmd::import_model(deepmd::read_torch(path), head)};
  if (looks_like_dw(start)) return parse_model(read_file(path), head);
  if (!head.empty()) throw Error("it is not a multi-task model, and has no head '{}'", head);
  if (start.starts_with("\x89HDF\r\n\x1a\n")) return {deepmd::import_model(deepmd::read_dp(path))};
  if (tensorflow::looks_like_graph_def(start)) {
    return {tensorflow::rebuild_potential(tensorflow::parse_graph_def(read_file(path)))};
  }
  const auto is_control = [](unsigned char byte) { return byte < ' ' && std::isspace(byte) == 0; };
  if (start.empty() || std::ranges::any_of(start, is_control)) {
    throw Error(
        "it is not a .dw, .dp, .yaml, .pb, .pt or .pth model, or it is damaged. DeePMD-kit "
        "converts its other formats: dp convert-backend {} model.dp",
        path.filename().string());
  }
  return {deepmd::import_model(deepmd::parse_yaml_tree(read_text(path)))};
}

void reading(const Path& path, FunctionRef<void()> read) {
  naming_previous(path, [&] { within(path.string(), read); });
}

}  // namespace

ModelFile read_model_file(const Path& path, const std::string& head) {
  const std::string start = read_file(path, kStartBytes);
  ModelFile file;
  reading(path, [&] {
    file = parse_model_file(path, start, head);
    check_loaded(*file.model, path.string());
  });
  return file;
}

std::unique_ptr<Model> load_model(const Path& path, const std::string& head) {
  return read_model_file(path, head).model;
}

std::vector<std::string> model_heads(const Path& path) {
  const std::string start = read_file(path, kStartBytes);
  Json section;
  reading(path, [&] {
    if (deepmd::looks_like_torch(start)) section = deepmd::read_torch(path).model_params;
    if (looks_like_dw(start)) section = parse_dw(read_file(path)).config.at("model");
  });
  return head_names(section);
}

bool is_deepmd_name(const Path& path) {
  const std::string suffix = lowercase(path.extension().string());
  return suffix == ".dp" || suffix == ".hdf5" || suffix == ".yaml" || suffix == ".yml";
}

void export_model(const Path& path, Model& model) {
  if (!is_deepmd_name(path)) return save_model(path, *without_tuning(model));
  const deepmd::Tree tree = within("not writing " + path.string(), [&] {
    check_finite(state_of(model));
    return deepmd::export_model(model);
  });
  (lowercase(path.extension().string()).starts_with(".y") ? deepmd::write_yaml : deepmd::write_dp)(
      path, tree);
}

}  // namespace deepwell
