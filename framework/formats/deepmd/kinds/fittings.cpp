#include "deepwell/formats/deepmd/kinds.h"
#include "deepwell/formats/deepmd/layers.h"

namespace deepwell::deepmd {
namespace {

const Keys kFittingKeys{"neuron",      "resnet_dt",     "activation_function", "numb_fparam",
                        "numb_aparam", "dim_case_embd", "default_fparam",      "rcond"};

void describe_optional(const Part& part, const Step& name) {
  if (part.has_own(name.own)) {
    part.array(name);
  } else {
    part.set("@variables/" + name.tree, nullptr);
  }
}

}  // namespace

Json fitting_settings(const Json& tree) {
  expect(tree, "@version", {1, 2, 3, 4, 5, 6});
  Json settings = pick(tree, kFittingKeys);
  settings.update(pick(tree, {"precision", "trainable"}));
  return settings;
}

void describe_fitting_inputs(const Part& part, const Json& settings, std::int64_t input_width) {
  part.classify("Fitting", 4);
  part.set_from(settings, kFittingKeys);
  part.set("ntypes", part.types().count);
  for (const char* extra : {"numb_fparam", "numb_aparam", "dim_case_embd"}) {
    input_width -= settings.at(extra).get<std::int64_t>();
  }
  part.set("dim_descrpt", input_width);
  part.note("precision", part.precision());
  part.note("type_map", part.type_map());
  const Json& trainable = settings.at("trainable");
  part.note("trainable",
            trainable.is_array() ? trainable : Json(settings.at("neuron").size() + 1, trainable));
  part.set("exclude_types", Json::array());
  part.set("tot_ener_zero", false);
  part.set("use_aparam_as_mask", false);
  part.note("layer_name", nullptr);
  part.set("spin", nullptr);

  describe_optional(part, {"case_embd", "case_embd", "case_code"});
  for (const std::string extra : {"fparam", "aparam"}) {
    describe_optional(part, {extra + "_avg", extra + "_avg", extra + ".mean"});
    describe_optional(part, {extra + "_inv_std", extra + "_inv_std", extra + ".scale"});
  }
}

void describe_network_fitting(const Part& part, const Json& settings) {
  const Dims& first = part.own("layers.0.weight").dims();
  describe_fitting_inputs(part, settings, first[1]);
  part.set("mixed_types", settings.at("mixed_types"));
  describe_networks(part.child({"nets", "filter_layers", ""}), settings,
                    settings.at("mixed_types") == true ? 0 : 1);
  part.array({"bias_atom_e", "bias_atom_e", "type_bias"});
}

Kind energy_fitting_kind() {
  return {"ener",
          {"ener"},
          [](const Json& tree) {
            Json settings = fitting_settings(tree);
            settings.update(pick(tree, {"atom_ener"}));
            return settings;
          },
          [](const Part& part, const Json& settings) {
            describe_network_fitting(part, settings);
            part.set("var_name", "energy");
            part.set("dim_out", 1);
            part.set_from(settings, {"atom_ener"});
          }};
}

}  // namespace deepwell::deepmd
