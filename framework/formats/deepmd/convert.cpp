#include "deepwell/formats/deepmd/convert.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "deepwell/base/error.h"
#include "deepwell/formats/deepmd/kinds.h"
#include "deepwell/formats/deepmd/spin.h"
#include "deepwell/formats/deepmd/torch_settings.h"
#include "deepwell/formats/dw_model.h"
#include "deepwell/potential/descriptor/tensorflow_switch.h"

namespace deepwell::deepmd {
namespace {

std::unique_ptr<Model> build(const Json& config, std::uintmax_t file_size) {
  ModelSettings settings;
  Options::read(config, [&](Options& options) { settings.declare(options); }, "model");
  return build_for_file(settings, file_size);
}

/// That back end adds a fitting layer's input only from the second layer on, and only at equal
/// width. Its files claim otherwise, so they describe another model than the one it trained.
void check_tensorflow_residuals(const Json& node) {
  if (!node.is_object() || node.value("@class", Json()) != "FittingNetwork") {
    if (node.is_structured()) std::ranges::for_each(node, check_tensorflow_residuals);
    return;
  }
  auto inputs = node.at("in_dim").get<std::int64_t>();
  bool is_first = true;
  for (const std::int64_t width : node.at("neuron").get<Integers>()) {
    if (width == 2 * inputs || (is_first && width == inputs)) {
      throw Error(
          "a TensorFlow layer from width {} to {}, which has no residual, is not implemented",
          inputs, width);
    }
    inputs = width;
    is_first = false;
  }
}

/// The tree's model. It holds a polar head's scale as an array, which becomes a list.
Json with_scale_listed(const Tree& tree) {
  Json model = tree.root.at("model");
  if (const Json::json_pointer scale("/fitting/@variables/scale"); model.contains(scale)) {
    model["fitting"]["scale"] = tree.array(model.at(scale)).to_vector();
  }
  return model;
}

/// The PyTorch back end accepts these and ignores them.
void erase_selection(Json& config) {
  if (!config.contains("fitting_net")) return;
  for (const char* key : {"sel_type", "dipole_type", "pol_type"}) config["fitting_net"].erase(key);
}

/// Without the keys that are ours alone, or that DeePMD-kit takes only with a value.
Json as_their_input(Json settings) {
  if (settings.is_object()) {
    const Json given = settings;
    for (const auto& [key, value] : given.items()) {
      const bool is_empty_preset =
          key == "preset_out_bias" && std::ranges::all_of(value, &Json::empty);
      const bool is_ours = key == "truncate_neighbors" || key == "tab_pieces" ||
                           key == "reparameterize" || key.ends_with("freeze") ||
                           key.find("tensorflow") != std::string::npos || key == "networks_by_pair";
      if (value.is_null() || is_ours || is_empty_preset || (key == "type_map" && value.empty())) {
        settings.erase(key);
      }
    }
  }
  if (settings.is_structured()) {
    for (Json& child : settings) child = as_their_input(child);
  }
  return settings;
}

/// With spin, DeePMD-kit itself repeats the sel of this descriptor for the virtual types.
Json without_virtual_slots(Json settings) {
  if (!settings.contains("spin") || settings.at("descriptor").at("type") != "se_e2_a")
    return settings;
  Json& sel = settings.at("descriptor").at("sel");
  const auto middle = sel.begin() + std::ssize(sel) / 2;
  if (std::equal(sel.begin(), middle, middle)) sel.erase(middle, sel.end());
  return settings;
}

/// Throws if the other back ends would compute something else, short of which neighbours an atom
/// loses when it has too many. `path` is that of the section's arrays.
void leave_tensorflow(Json& section, const State& state, const std::string& path) {
  const auto refuse = [&](std::string_view what) {
    throw Error(
        "only DeePMD-kit's TensorFlow back end computes {} as this model does, and .pb files are "
        "not written",
        what);
  };
  for (const char* key : {"type_embedding", "compressed_pieces", "networks_by_pair",
                          "tensorflow_residuals", "srtab_as_tensorflow"}) {
    const Json value = section.value(key, Json());
    if (!value.is_null() && value != false) refuse(key);
  }
  if (section.value("activation_function", "") == "gelu_tf32") refuse("gelu_tf32");
  for (const char* key : {"descriptor", "fitting_net"}) {
    if (section.contains(key)) leave_tensorflow(section[key], state, path + key + ".");
  }
  for (const char* key : {"models", "list"}) {
    for (std::size_t index = 0; section.contains(key) && index < section[key].size(); ++index) {
      leave_tensorflow(section[key][index], state, fmt::format("{}{}.{}.", path, key, index));
    }
  }
  if (!section.value("as_tensorflow", false)) return;
  const Array& mean = state.at(path + "environment.mean");
  const bool has_mean = std::ranges::count(mean.as<double>(), 0) < mean.size();
  if (section.contains("attn_layer")) {
    const bool is_v2 = section["type"] == "se_atten_v2";
    const bool is_smooth = is_v2 || section["smooth_type_embedding"] == true;
    if (section["attn_layer"] > 0 && (is_smooth || section["attn_dotr"] == true))
      refuse("attention");
    if (is_v2 || (is_smooth && section["tebd_input_mode"] == "strip"))
      refuse("smooth_type_embedding");
    if (has_mean) refuse("empty slots");
  } else if (has_mean && !section["exclude_types"].empty()) {
    refuse("exclude_types");
  }
  section["rcut"] = tensorflow_switch_end(section["rcut_smth"], section["rcut"]);
  section["rcut_smth"] = double{section["rcut_smth"].get<float>()};
}

Json tree_settings(const Json& tree) {
  if (!tree.contains("backbone_model")) return model_kinds().settings(tree);
  return settings_with_spin(model_kinds().settings(tree.at("backbone_model")), tree.at("spin"));
}

/// Where DeePMD-kit's type for empty slots changes no result, the model takes ours. It then stays
/// independent of the atoms' order when it is tuned, and comes back from an export as it left.
std::unique_ptr<Model> without_idle_convention(std::unique_ptr<Model> model) {
  if (model->depends_on_atom_order()) return model;
  for (const auto& [path, array] : state_of(*model)) {
    if (path.ends_with("vacancies_follow_first_atom")) array.assign(Array::scalar(0.0));
  }
  return model;
}

}  // namespace

std::unique_ptr<Model> import_model(const Tree& tree) {
  if (!tree.root.contains("model") || !tree.root.contains("software")) {
    throw Error("it is not a .dw, .dp, .yaml, .pb, .pt or .pth model");
  }
  if (tree.root.value("backend", Json()) == "TensorFlow") {
    check_tensorflow_residuals(tree.root.at("model"));
  }
  std::uintmax_t size = 0;
  for (const auto& [name, array] : tree.arrays) size += array.bytes().size();
  std::unique_ptr<Model> model = build(tree_settings(with_scale_listed(tree)), size);
  transfer_model(*model, serialize(model->settings(), *model).config,
                 [&](const Types& types, const State& own, Part::Describe describe) {
                   Part::read_tree(tree, types, own, describe);
                 });
  return without_idle_convention(std::move(model));
}

std::unique_ptr<Model> import_model(const TorchModel& file, const std::string& head) {
  const bool has_heads = !head_names(file.model_params).empty();
  if (!has_heads && !head.empty() && head != "Default") {
    throw Error("it is not a multi-task model, and has no head '{}'", head);
  }
  const std::string name = has_heads ? find_head(file.model_params, head) : "Default";
  Json config = torch_settings(file, name);
  erase_selection(config);
  std::unique_ptr<Model> model = build(config, file.size);

  State arrays;  // A list of networks has two names, and some files keep only one.
  for (const auto& [key, array] : file.arrays) {
    std::string name_used = key;
    const std::size_t at = name_used.find("._networks.");
    if (at != std::string::npos) name_used.erase(at + 1, 1);
    arrays[name_used] = array;
  }
  const std::string prefix = fmt::format("model.{}.{}atomic_model", name,
                                         config.contains("spin") ? "backbone_model." : "");
  transfer_model(*model, serialize(model->settings(), *model).config,
                 [&](const Types& types, const State& own, Part::Describe describe) {
                   Part::read_state_dict(arrays, prefix, types, own, describe);
                 });
  return without_idle_convention(std::move(model));
}

Tree export_model(Model& model) {
  // A description leaves the model as DeePMD-kit would compute it, so it is given a copy.
  const std::unique_ptr<Model> copy = without_tuning(model);
  Json config = serialize(copy->settings(), *copy).config;
  config["atom_exclude_types"] = model.excluded_types();
  erase_selection(config);
  leave_tensorflow(config, state_of(*copy), "");
  Tree tree;
  transfer_model(*copy, config, [&](const Types& types, const State& own, Part::Describe describe) {
    tree = Part::write_tree(types, own, describe);
  });
  if (copy->depends_on_atom_order() != model.depends_on_atom_order()) {
    throw Error(
        "DeePMD-kit would give other numbers for this model. There, an empty neighbour slot takes "
        "the type of the frame's first atom, so the result depends on the order of the atoms. "
        "Train with set_davg_zero, or with se_atten_v2, to export");
  }
  tree.root["software"] = "deepmd-kit";
  tree.root["version"] = "3.2.0";
  tree.root["backend"] = "Deepwell";
  tree.root["model_def_script"] = without_virtual_slots(as_their_input(config));
  return tree;
}

}  // namespace deepwell::deepmd
