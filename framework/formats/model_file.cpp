#include "deepwell/formats/model_file.h"

#include <algorithm>
#include <cmath>

#include "deepwell/base/log.h"
#include "deepwell/formats/deepmd/convert.h"
#include "deepwell/formats/dw_file.h"
#include "deepwell/tensorflow/potentials/rebuild.h"

namespace deepwell {
namespace {

constexpr std::string_view kTrainingPrefix = "training.";
constexpr std::size_t kStartBytes = tensorflow::kTellingBytes;  // Enough for the others too.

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

std::string prefix_of(const std::string& head) { return head.empty() ? "" : "heads." + head + "."; }

ModelFile split_record(const Record& record, const std::string& wanted) {
  if (record.config.contains("adapter")) {
    throw Error("it is an adapter; name its base as the model, and this file with --adapter");
  }
  const Json& section = record.config.at("model");
  const bool has_heads = !deepmd::head_names(section).empty();
  if (!has_heads && !wanted.empty())
    throw Error("it is not a multi-task model, and has no head '{}'", wanted);
  const std::string head = has_heads ? deepmd::find_head(section, wanted) : "";

  ModelFile file{.origin = record.config.value("origins", Json::object()).value(head, Json())};
  ModelSettings settings;
  Options::read(has_heads ? section.at("model_dict").at(head) : section,
                [&](Options& options) { settings.declare(options); });
  file.model = settings.build();
  const State targets = state_of(*file.model);
  const Json same_as = record.config.value("same_as", Json::object());
  State own;
  for (const auto& [path, array] : targets) {
    const std::string name = same_as.value(prefix_of(head) + path, prefix_of(head) + path);
    if (record.state.contains(name)) own[path] = record.state.at(name);
  }
  for (const auto& [name, array] : record.state) {
    if (name.starts_with(kTrainingPrefix)) {
      file.training[name.substr(kTrainingPrefix.size())] = array;
    } else if (!has_heads) {
      own[name] = array;
    }
  }
  copy_state(own, targets);
  return file;
}

ModelFile parse_model_file(const Path& path, std::string_view start, const std::string& head) {
  if (path.extension() == ".pt2") {
    throw Error("a .pt2 holds compiled code. Give the .pt checkpoint that it was frozen from");
  }
  if (deepmd::looks_like_torch(start))
    return {deepmd::import_model(deepmd::read_torch(path), head)};
  if (looks_like_dw(start)) return split_record(parse_dw(read_file(path)), head);
  if (!head.empty()) throw Error("it is not a multi-task model, and has no head '{}'", head);
  if (start.starts_with("\x89HDF\r\n\x1a\n")) return {deepmd::import_model(deepmd::read_dp(path))};
  if (tensorflow::looks_like_graph_def(start)) {
    return {tensorflow::rebuild_potential(tensorflow::parse_graph_def(read_file(path)))};
  }
  const auto is_control = [](unsigned char byte) { return byte < ' ' && std::isspace(byte) == 0; };
  if (start.empty() || std::ranges::any_of(start, is_control)) {
    throw Error(
        "it is not a .dw, .dp, .yaml, .pb, .pt or .pth model. DeePMD-kit converts its other "
        "formats: "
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
  const std::string start = read_file(path, kStartBytes);
  return within(path.string(), [&] {
    if (deepmd::looks_like_torch(start))
      return deepmd::head_names(deepmd::read_torch(path).model_params);
    return deepmd::head_names(looks_like_dw(start) ? parse_dw(read_file(path)).config.at("model")
                                                   : Json());
  });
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

void save_heads(const Path& path, std::span<const Head> heads, const State& training) {
  Record record;
  std::map<const std::byte*, std::string> first_name;  // What heads share is written once.
  for (const Head& head : heads) {
    const Record own = serialize(head.model->settings(), *head.model);
    (head.name.empty() ? record.config["model"] : record.config["model"]["model_dict"][head.name]) =
        own.config;
    if (!head.origin.is_null()) record.config["origins"][head.name] = head.origin;
    for (const auto& [own_path, array] : own.state) {
      const std::string name = prefix_of(head.name) + own_path;
      const auto [first, is_new] = first_name.try_emplace(array.bytes().data(), name);
      if (is_new || array.size() == 0) {
        record.state[name] = array;
      } else {
        record.config["same_as"][name] = first->second;
      }
    }
  }
  for (const auto& [name, array] : training)
    record.state[std::string(kTrainingPrefix) + name] = array;
  within("not writing " + path.string(), [&] { check_finite(record.state); });
  write_dw(path, record);
}

void save_model(const Path& path, Model& model, const State& training) {
  save_heads(path, std::array{Head{&model}}, training);
}

}  // namespace deepwell
