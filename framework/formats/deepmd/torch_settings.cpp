#include "deepwell/formats/deepmd/torch_settings.h"

#include "deepwell/base/error.h"
#include "deepwell/formats/config_file.h"
#include "deepwell/formats/deepmd/spin.h"

namespace deepwell::deepmd {
namespace {

void erase(Json& settings, Keys keys) {
  for (const char* key : keys) settings.erase(key);
}

Array array_of(const TorchModel& file, const std::string& name) {
  if (!file.arrays.contains(name)) throw Error("the array {} is missing", name);
  return file.arrays.at(name);
}

Json recorded_settings(const TorchModel& file, Json settings) {
  if (settings.contains("spin")) settings.at("descriptor").erase("exclude_types");
  if (settings.contains("use_srtab")) {
    erase(settings, {"smin_alpha", "srtab_add_bias"});
    // Freezing records what was worked out from the input too.
    erase(settings.at("descriptor"), {"ntypes", "type_map"});
    if (settings.contains("fitting_net")) {
      erase(settings["fitting_net"], {"ntypes", "type_map", "mixed_types", "dim_descrpt"});
    }
    // A frozen model may have been converted from a back end that heeds it.
    if (!file.modules.is_null())
      settings.update(pick(file.modules.at("atomic_model"), {"smin_alpha"}));
  }
  if (!settings.contains("models")) return settings;
  for (Json& part : settings.at("models")) {
    erase(part,
          {"atom_exclude_types", "pair_exclude_types", "preset_out_bias", "use_srtab", "spin"});
  }
  return settings;
}

Json unrecorded_settings(const TorchModel& file) {
  if (file.modules.contains("atomic_model"))
    return module_settings(file.modules.at("atomic_model"));
  if (!file.modules.contains("backbone_model")) throw Error("it records no settings");

  const Json& backbone = file.modules.at("backbone_model");
  const std::string script = backbone.value("model_def_script", "");
  Json spin{{"virtual_scale", array_of(file, "model.Default.virtual_scale_mask").to_vector()}};
  for (const double flag : array_of(file, "model.Default.spin_mask").to_vector()) {
    spin["use_spin"].push_back(flag != 0);
  }
  return settings_with_spin(
      script.empty() ? module_settings(backbone.at("atomic_model")) : parse_json(script), spin);
}

/// The file has a table's numbers, and the one that the settings name may be long gone.
void add_table_sizes(Json& settings, const TorchModel& file, const std::string& prefix) {
  const auto pieces = [&](const std::string& table) {
    const Dims dims = array_of(file, table + ".tab_data").dims();
    if (dims.rank() != 4) throw Error("the array {}.tab_data has shape {}", table, dims);
    return dims[2];
  };
  if (settings.contains("tab_file")) settings["tab_pieces"] = pieces(prefix);
  if (!settings.value("use_srtab", Json()).is_null()) {
    settings["tab_pieces"] = pieces(prefix + ".models.1");
  }
  for (std::size_t index = 0; settings.contains("models") && index < settings["models"].size();
       ++index) {
    add_table_sizes(settings["models"][index], file, fmt::format("{}.models.{}", prefix, index));
  }
}

}  // namespace

Json torch_settings(const TorchModel& file, const std::string& head) {
  const Json& recorded = file.model_params.contains("model_dict")
                             ? file.model_params.at("model_dict").at(head)
                             : file.model_params;
  Json settings = recorded.empty() ? unrecorded_settings(file) : recorded_settings(file, recorded);
  erase(settings, {"finetune_head", "hessian_mode", "lora"});
  for (const auto& [name, array] : file.arrays) {
    if (name.ends_with(".layers.0.w")) {
      throw Error("it is from the back end pt_expt; convert it with `dp convert-backend` to .dp");
    }
    if (name.ends_with(".A_by_l") || name.ends_with(".A_m0")) {
      throw Error(
          "lora adapters that are not merged are not implemented; DeePMD-kit merges them in its "
          "best checkpoints");
    }
  }
  add_table_sizes(settings, file, fmt::format("model.{}.atomic_model", head));
  return settings;
}

}  // namespace deepwell::deepmd
