#include "deepwell/formats/deepmd/spin.h"

#include <algorithm>
#include <set>

#include "deepwell/base/error.h"
#include "deepwell/formats/deepmd/kinds.h"

namespace deepwell::deepmd {
namespace {

/// Virtual atoms have no energy, and those of types without spin no neighbours.
Json virtual_exclusions(const std::vector<bool>& use_spin) {
  Json excluded{{"atom_exclude_types", Json::array()}, {"pair_exclude_types", Json::array()}};
  const std::size_t types = use_spin.size();
  for (std::size_t type = 0; type < types; ++type) {
    excluded["atom_exclude_types"].push_back(types + type);
    for (std::size_t other = 0; !use_spin[type] && other < 2 * types; ++other) {
      excluded["pair_exclude_types"].push_back({types + type, other});
    }
  }
  return excluded;
}

Json without(const Json& list, const Json& unwanted) {
  const std::set<Json> dropped(unwanted.begin(), unwanted.end());
  Json rest = Json::array();
  for (const Json& entry : list) {
    if (!dropped.contains(entry)) rest.push_back(entry);
  }
  return rest;
}

void describe_spin(const Part& root, Json settings) {
  const Json spin = pick(settings.at("spin"), {"use_spin", "virtual_scale"});
  root.set("type", "spin_ener");
  root.note("spin", spin);
  const Part backbone = root.child({"backbone_model", "", ""});
  const Json excluded = virtual_exclusions(spin.at("use_spin"));
  for (const auto& [key, list] : excluded.items()) {
    for (const Json& entry : list) settings.at(key).push_back(entry);
  }
  model_kinds().describe(backbone, settings);
  // The settings were made from these lists, in whatever order the file has them.
  backbone.overlook({"atom_exclude_types", "pair_exclude_types", "descriptor/exclude_types"});
}

}  // namespace

Json settings_with_spin(Json backbone, const Json& spin) {
  const auto use_spin = spin.at("use_spin").get<std::vector<bool>>();
  auto names = backbone.at("type_map").get<std::vector<std::string>>();
  if (names.size() != 2 * use_spin.size()) {
    throw Error("a backbone for {} real types has {} in all", use_spin.size(), names.size());
  }
  names.resize(use_spin.size());
  backbone["type_map"] = names;

  Json& descriptor = backbone.at("descriptor");
  if (descriptor.value("env_protection", Json()) == 0) {
    throw Error("a spin model with env_protection 0 is not implemented");
  }
  if (descriptor.contains("exclude_types")) {
    descriptor["exclude_types"] =
        without(descriptor["exclude_types"], backbone.value("pair_exclude_types", Json()));
  }
  const Json excluded = virtual_exclusions(use_spin);
  for (const auto& [key, list] : excluded.items()) {
    const Json given = backbone.value(key, Json());
    if (!without(list, given).empty()) {
      throw Error("a spin model whose {} lacks virtual types is not implemented", key);
    }
    backbone[key] = without(given, list);
  }
  backbone["spin"] = spin;
  return backbone;
}

void transfer_model(Model& model, const Json& settings, Transfer transfer) {
  State state = state_of(model);
  if (model.settings().atomic->virtual_scales().empty()) {
    transfer(model.types(), state,
             [&](const Part& root) { model_kinds().describe(root, settings); });
    return;
  }
  const Types types = with_virtual_types(model.types());
  const Array offsets(DType::float64, {types.count, model.offsets().dims()[1]});
  const Array real_offsets = offsets.view(model.offsets().dims());
  real_offsets.assign(model.offsets());
  state["offsets"] = offsets;
  transfer(types, state, [&](const Part& root) { describe_spin(root, settings); });
  model.offsets().assign(real_offsets);
}

}  // namespace deepwell::deepmd
