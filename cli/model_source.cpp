#include "deepwell/cli/model_source.h"

#include <algorithm>

#include "deepwell/formats/adapter.h"
#include "deepwell/formats/checkpoints.h"
#include "deepwell/formats/deepmd/layers.h"
#include "deepwell/train/inheritance.h"

namespace deepwell::cli {
namespace {

/// Options that steer training, or only a new model, and leave what given weights compute alone.
bool may_differ(std::string_view key) {
  for (const std::string_view free :
       {"seed", "trainable", "precision", "rcond", "set_davg_zero", "preset_out_bias",
        "truncate_neighbors", "data_stat_nbatch", "data_stat_protect", "trainable_ln",
        "update_residual", "update_residual_init", "fix_stat_std", "tab_file", "reparameterize",
        "freeze", "unfreeze", "lora", "model_branch_alias"}) {
    if (key == free) return true;
  }
  return false;
}

/// Options that only a TensorFlow model's graph can tell: its inputs lack them, or mean by their
/// defaults something else.
bool is_left_to(const Json& saved, const std::string& key) {
  if (key.find("tensorflow") != std::string::npos) return saved.value(key, Json()) == true;
  const auto keys = {"compressed_pieces", "networks_by_pair", "temperature", "ln_eps",
                     "tebd_dim",          "use_tebd_bias"};
  return saved.value("as_tensorflow", false) && std::ranges::count(keys, key) > 0;
}

/// A frozen graph holds some numbers as float32.
bool is_rounded(const Json& value, const Json& saved) {
  if (value == "gelu_tf") return saved == "gelu_tf32";
  return value.is_number_float() && saved == double{value.get<float>()};
}

bool is_list_of_objects(const Json& value) {
  return value.is_array() && std::ranges::all_of(value, &Json::is_object);
}

/// Whether a sel is automatic, or is the saved one's total where types share their slots.
bool stands_for(const Json& sel, const Json& saved) {
  if (sel.is_string()) return true;
  const bool shared = sel.is_number() || saved.size() == 1;
  return shared && !sel.is_boolean() && deepmd::slot_count(sel) == deepmd::slot_count(saved);
}

/// Whether a list repeats, for each type, what one number says for all.
bool repeats(const Json& list, const Json& number) {
  return list.is_array() && std::ranges::count(list, number) == std::ssize(list);
}

void reconcile(Json& wanted, const Json& saved, const std::string& path, bool types_differ) {
  for (const auto& item : wanted.items()) {
    const std::string& key = item.key();
    Json& value = item.value();
    const Json theirs = saved.value(key, Json());
    if (may_differ(key) || value == theirs || (key == "type_map" && theirs.empty())) continue;
    if (types_differ && is_by_type(key) && value.is_array() && !value.empty()) continue;
    if (value.is_object() && theirs.is_object()) {
      reconcile(value, theirs, fmt::format("{}.{}", path, key), types_differ);
    } else if (is_list_of_objects(value) && is_list_of_objects(theirs) &&
               value.size() == theirs.size()) {
      for (std::size_t index = 0; index < value.size(); ++index) {
        reconcile(value[index], theirs[index], fmt::format("{}.{}.{}", path, key, index),
                  types_differ);
      }
    } else if (is_left_to(saved, key) || is_rounded(value, theirs) ||
               (key.ends_with("sel") && stands_for(value, theirs)) ||
               (key == "scale" && (repeats(value, theirs) || repeats(theirs, value))) ||
               ((key == "type_map" || key == "tab_pieces") && value.empty()) ||
               (key == "use_srtab" && value.is_string() && theirs.is_string())) {
      value = theirs;
    } else {
      throw Error(
          "{}.{} is {} in the input, but {} here; --use-pretrain-script takes the model's settings",
          path, key, value.dump(), theirs.dump());
    }
  }
}

}  // namespace

Json written(ModelSettings settings) {
  return Options::write([&](Options& options) { settings.declare(options); });
}

ModelFile open_model(const ModelSource& source) {
  ModelFile file = read_model_file(find_model(source.path), source.head);
  if (source.adapter.empty()) return file;
  return {apply_adapter(find_model(source.adapter), *file.model)};
}

Path model_output(const ModelSource& source, Path name, std::string_view suffix) {
  if (!name.has_extension()) name += suffix;
  if (std::filesystem::weakly_canonical(find_model(source.path)) ==
      std::filesystem::weakly_canonical(name)) {
    throw Error("{} would replace the model that it is made from", name.string());
  }
  return name;
}

Json with_saved_architecture(const Json& section, const Model& saved, Leeway leeway) {
  const Json given = section.is_object() ? section : Json::object();
  const Json type_map = given.value("type_map", Json::array());
  if (!type_map.is_array() || !std::ranges::all_of(type_map, &Json::is_string)) {
    throw Error("model.type_map must be a list of names");
  }
  Json merged =
      written(type_map.empty() ? saved.settings() : with_type_map(saved.settings(), type_map));
  if (leeway.head) {
    for (const char* key : {"fitting_net", "preset_out_bias", "atom_exclude_types"})
      merged.erase(key);
  }
  // Hooks are the input's to name. The saved ones stay only in a run that goes on, and names none.
  const auto names = [&](const char* key) { return given.contains(key); };
  const auto tuning = {"reparameterize", "lora", "freeze", "unfreeze"};
  if (leeway.fine_tuning || std::ranges::any_of(tuning, names)) {
    for (const char* key : tuning) merged.erase(key);
  }
  for (const auto& [key, value] : given.items()) {
    const bool is_saved = key == "type" || key == "type_map" || key == "models" ||
                          key == "descriptor" || key == "type_embedding" ||
                          (key == "fitting_net" && !leeway.head);
    if (!is_saved) merged[key] = value;
    if (is_saved && value.contains("trainable") && merged.contains(key)) {
      merged[key]["trainable"] = value.at("trainable");
    }
  }
  return merged;
}

ModelSettings reconciled(const ModelSettings& wanted, const Model& saved, Leeway leeway) {
  const bool types_differ = leeway.fine_tuning && !wanted.type_map.empty() &&
                            !saved.types().names.empty() && wanted.type_map != saved.types().names;
  Json config = written(wanted);
  Json theirs =
      written(types_differ ? with_type_map(saved.settings(), wanted.type_map) : saved.settings());
  // The type "dpa4" is "standard" with other defaults.
  if (config.contains("descriptor") && theirs.contains("descriptor"))
    theirs["type"] = config["type"];
  for (const char* key : {"fitting_net", "atom_exclude_types"}) {
    if (leeway.head && config.contains(key)) theirs[key] = config[key];
  }
  if (theirs.contains("type_embedding") && !config.contains("type_embedding"))
    config["type_embedding"] = theirs["type_embedding"];
  reconcile(config, theirs, "model", types_differ);
  ModelSettings settings;
  Options::read(config, [&](Options& options) { settings.declare(options); });
  return settings;
}

}  // namespace deepwell::cli
