#include <algorithm>

#include "deepwell/base/error.h"
#include "deepwell/formats/deepmd/kinds.h"
#include "deepwell/potential/descriptor/descriptor.h"

namespace deepwell::deepmd {
namespace {

Json standard_settings(const Json& tree) {
  if (tree.at("type") == "zbl") return short_range_settings(tree);
  expect(tree, "@version", {1, 2});
  Json settings = model_settings(tree);
  settings["descriptor"] = descriptor_kinds().settings(tree.at("descriptor"));
  settings["fitting_net"] = fitting_kinds().settings(tree.at("fitting"));
  for (const Json& type : tree.at("fitting").value("exclude_types", Json::array())) {
    if (std::ranges::count(settings.value("atom_exclude_types", Json::array()), type) == 0) {
      throw Error("a fitting's exclude_types, beyond atom_exclude_types, is not implemented");
    }
  }
  return settings;
}

bool mixes_types(const Json& descriptor) {
  Choice<DescriptorSettings> choice;
  Options::read(descriptor, [&](Options& options) { choice.declare(options); });
  return choice->mixes_types();
}

void describe_standard(const Part& root, const Json& settings) {
  if (!settings.value("use_srtab", Json()).is_null()) return describe_short_range(root, settings);
  const Part part = describe_model(root, settings);
  descriptor_kinds().describe(part.child("descriptor"), settings.at("descriptor"));
  Json head = settings.at("fitting_net");
  head["mixed_types"] = mixes_types(settings.at("descriptor"));
  const Part fitting = part.child({"fitting", "fitting_net", "fitting"});
  fitting_kinds().describe(fitting, head);
  fitting.overlook({"exclude_types"});
}

}  // namespace

Json model_settings(const Json& tree) {
  return pick(tree, {"type_map", "pair_exclude_types", "atom_exclude_types"});
}

Part describe_model(const Part& part, const Json& settings) {
  part.classify("Model", 2);
  part.set("type_map", part.type_map());
  part.set_from(settings, {"atom_exclude_types", "pair_exclude_types"});
  part.note("rcond", nullptr);
  part.note("preset_out_bias", nullptr);

  const Array& offsets = part.own("offsets");
  const Array stacked = offsets.view({1, offsets.dims()[0], offsets.dims()[1]});
  // The oldest files have only the fitting's bias.
  if (part.lacks("out_bias", "out_bias") && part.lacks("out_std", "out_std")) return part;
  stacked.assign(part.exchange("out_bias", "out_bias", stacked));
  // Only a standardised output uses the deviations.
  const Array spreads = part.has_own("spreads")
                            ? part.own("spreads").view(stacked.dims())
                            : Array(stacked.dims(), std::vector(stacked.size(), 1.0));
  spreads.assign(part.exchange("out_std", "out_std", spreads));
  return part;
}

Kind standard_model_kind() {
  return {"standard", {"standard", "ener", "zbl"}, standard_settings, describe_standard};
}

}  // namespace deepwell::deepmd
