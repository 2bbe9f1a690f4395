// PyTorch's modules keep nearly every option in an attribute of the same name. So the options that
// one of our kinds declares tell what to look for, and only the exceptions are listed here.

#include <algorithm>
#include <array>

#include "deepwell/base/error.h"
#include "deepwell/formats/deepmd/part.h"
#include "deepwell/formats/deepmd/torch_settings.h"
#include "deepwell/potential/fitting/fitting.h"

namespace deepwell::deepmd {
namespace {

using Renaming = std::pair<std::string_view, std::string_view>;

constexpr auto kTypeOfClass = std::to_array<Renaming>({{"DescrptSeA", "se_e2_a"},
                                                       {"DescrptSeR", "se_e2_r"},
                                                       {"DescrptSeT", "se_e3"},
                                                       {"DescrptSeTTebd", "se_e3_tebd"},
                                                       {"DescrptDPA1", "se_atten"},
                                                       {"DescrptSeAttenV2", "se_atten_v2"},
                                                       {"DescrptDPA2", "dpa2"},
                                                       {"DescrptDPA3", "dpa3"},
                                                       {"EnergyFittingNet", "ener"}});

constexpr auto kAttributeOfOption = std::to_array<Renaming>({{"attn", "attn_dim"},
                                                             {"smooth_type_embedding", "smooth"},
                                                             {"nsel", "nnei"},
                                                             {"repformer", "repformers"},
                                                             {"repflow", "repflows"}});

/// Options that are not attributes when they are empty, or whose effect others tell, or that
/// only a TensorFlow model has.
constexpr auto kMayBeAbsent = std::to_array<std::string_view>(
    {"exclude_types", "atom_ener", "trainable", "skip_stat", "stripped_type_embedding",
     "as_tensorflow", "compressed_pieces", "networks_by_pair", "tensorflow_residuals"});

std::string class_of(const Json& module) {
  const auto path = module.at("@class").get<std::string>();
  return path.substr(path.rfind('.') + 1);
}

std::string attribute_for(const std::string& option) {
  const auto found = std::ranges::find(kAttributeOfOption, option, &Renaming::first);
  return found == kAttributeOfOption.end() ? option : std::string(found->second);
}

std::vector<const Json*> items_of(const Json& module_list) {
  std::vector<const Json*> items;
  while (module_list.contains(std::to_string(items.size()))) {
    items.push_back(&module_list.at(std::to_string(items.size())));
  }
  return items;
}

/// In the module itself, or else in one of its children. Null if it is in neither.
const Json* find_attribute(const Json& module, const std::string& name) {
  if (module.contains(name)) return &module.at(name);
  for (const Json& child : module) {
    if (child.contains(name)) return &child.at(name);
  }
  return nullptr;
}

/// `path` is "rcut" or "repinit.rcut".
const Json* find_option(const Json& module, const std::string& path) {
  const std::size_t dot = path.find('.');
  if (dot == std::string::npos) return find_attribute(module, attribute_for(path));
  std::string block = attribute_for(path.substr(0, dot));
  std::string name = attribute_for(path.substr(dot + 1));
  if (constexpr std::string_view kThreeBody = "three_body_"; name.starts_with(kThreeBody)) {
    block += "_three_body";
    name.erase(0, kThreeBody.size());
  }
  if (!module.contains(block)) return nullptr;
  const Json& owner = module.at(block);
  if (owner.is_null()) return &owner;  // The block is switched off.
  return owner.contains(name)    ? &owner.at(name)
         : module.contains(name) ? &module.at(name)
                                 : nullptr;
}

template <class Settings>
Json declared_settings(const Json& module) {
  const std::string name = class_of(module);
  const auto kind = std::ranges::find(kTypeOfClass, name, &Renaming::first);
  if (kind == kTypeOfClass.end()) {
    throw Error("it records no settings, and those of a {} cannot be recovered", name);
  }
  Choice<Settings> choice{std::string(kind->second)};
  const Options::Reference declared =
      Options::describe([&](Options& options) { choice->declare(options); });

  Json settings{{"type", choice.type()}};
  const auto take = [&](std::string path) {
    const Json* value = find_option(module, path);
    std::ranges::replace(path, '.', '/');
    if (value != nullptr && !value->is_null()) settings[Json::json_pointer('/' + path)] = *value;
    return value != nullptr;
  };
  for (const std::string& path : declared.refused) take(path);
  for (const Options::Entry& option : declared.entries) {
    const std::string key = option.path.substr(option.path.rfind('.') + 1);
    if (key == "seed" || take(option.path) || std::ranges::count(kMayBeAbsent, key) > 0) continue;
    throw Error("it records no settings, and its {} does not tell {}", name, option.path);
  }
  return settings;
}

Json descriptor_settings(const Json& module) {
  if (class_of(module) == "DescrptHybrid") {
    Json settings{{"type", "hybrid"}};
    for (const Json* part : items_of(module.at("descrpt_list"))) {
      settings["list"].push_back(descriptor_settings(*part));
    }
    return settings;
  }
  Json settings = declared_settings<DescriptorSettings>(module);
  const Json* mask = find_attribute(module, "emask");
  if (mask != nullptr && mask->value("no_exclusion", Json()) == false &&
      !settings.contains("exclude_types")) {
    throw Error("it records no settings, and its {} does not tell exclude_types", class_of(module));
  }
  return settings;
}

Json head_settings(const Json& module) {
  Json settings = declared_settings<FittingSettings>(module);
  // The energies of lone atoms are among the offsets by now. What counts is which types have one.
  settings["atom_ener"] = Json::array();
  for (const Json& is_given : module.value("remove_vaccum_contribution", Json())) {
    settings["atom_ener"].push_back(is_given == true ? Json(0.0) : Json());
  }
  return settings;
}

}  // namespace

Json module_settings(const Json& atomic_model) {
  Json settings = pick(atomic_model, {"type_map", "atom_exclude_types", "pair_exclude_types"});
  const std::string name = class_of(atomic_model);
  if (atomic_model.contains("descriptor")) {
    settings["descriptor"] = descriptor_settings(atomic_model.at("descriptor"));
    settings["fitting_net"] = head_settings(atomic_model.at("fitting_net"));
  } else if (name == "PairTabAtomicModel") {
    settings.update({{"type", "pairtab"}, {"tab_file", ""}});
    settings.update(pick(atomic_model, {"tab_file", "rcut", "sel"}));
  } else if (name == "LinearEnergyAtomicModel") {
    settings.update({{"type", "linear_ener"}, {"weights", atomic_model.at("weights")}});
    for (const Json* part : items_of(atomic_model.at("models"))) {
      settings["models"].push_back(module_settings(*part));
    }
  } else {
    throw Error("it records no settings, and those of a {} cannot be recovered", name);
  }
  return settings;
}

}  // namespace deepwell::deepmd
