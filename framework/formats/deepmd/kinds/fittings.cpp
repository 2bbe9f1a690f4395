#include <cmath>

#include "deepwell/base/error.h"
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

std::int64_t network_outputs(const Part& part) { return part.own("type_bias").dims()[1]; }

void describe_invariant(const Part& part, const Json& settings, const Json& name) {
  describe_network_fitting(part, settings);
  part.set("var_name", name);
  part.set("dim_out", network_outputs(part));
}

void describe_dipole(const Part& part, const Json& settings) {
  describe_network_fitting(part, settings);
  part.set("var_name", "dipole");
  part.set("embedding_width", network_outputs(part));
  part.note("r_differentiable", true);
  part.note("c_differentiable", true);
}

Json polar_settings(const Json& tree) {
  Json settings = fitting_settings(tree);
  settings.update(pick(tree, {"fit_diag", "shift_diag", "scale"}));
  return settings;
}

void describe_polar(const Part& part, const Json& settings) {
  describe_network_fitting(part, settings);
  part.note("@version", 5);
  part.set("var_name", "polar");
  part.set_from(settings, {"fit_diag", "shift_diag"});
  const std::int64_t outputs = network_outputs(part);
  part.set("embedding_width",
           settings.at("fit_diag") == true ? outputs : std::llround(std::sqrt(outputs)));

  // The scale is a setting here, so only writing needs its array. State dicts have neither.
  part.overlook({"scale", "@variables/scale"});
  const std::int64_t types = part.types().count;
  const Json& scale = settings.at("scale");
  const Json scales = scale.is_array() ? scale : Json(types, scale);
  if (part.is_writing()) {
    part.exchange("scale", "scale", Array({types, 1}, scales.get<std::vector<double>>()));
  }
  if (part.lacks("constant_matrix", "constant_matrix")) return;
  const Array zeros(DType::float64, {types});
  const Array constants = part.exchange("constant_matrix", "constant_matrix", zeros);
  if (settings.at("shift_diag") == true && constants.to_vector() != zeros.to_vector()) {
    throw Error("a constant_matrix other than zero is not implemented");
  }
}

Json dos_settings(const Json& tree) {
  Json settings = fitting_settings(tree);
  settings["numb_dos"] = tree.at("dim_out");
  return settings;
}

void describe_dos(const Part& part, const Json& settings) {
  describe_invariant(part, settings, "dos");
  part.set("atom_ener", nullptr);
}

Json property_settings(const Json& tree) {
  Json settings = fitting_settings(tree);
  settings["property_name"] = tree.at("var_name");
  settings["distinguish_types"] = false;  // Files from before that option.
  settings.update(pick(tree, {"task_dim", "intensive", "distinguish_types"}));
  return settings;
}

void describe_property(const Part& part, const Json& settings) {
  describe_invariant(part, settings, settings.at("property_name"));
  part.note("@version", 6);
  part.set("atom_ener", nullptr);
  part.set_from(settings, {"task_dim", "intensive", "distinguish_types"});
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
            describe_invariant(part, settings, "energy");
            part.set_from(settings, {"atom_ener"});
          }};
}

Kind dipole_fitting_kind() { return {"dipole", {"dipole"}, fitting_settings, describe_dipole}; }

Kind polar_fitting_kind() { return {"polar", {"polar"}, polar_settings, describe_polar}; }

Kind dos_fitting_kind() { return {"dos", {"dos"}, dos_settings, describe_dos}; }

Kind property_fitting_kind() {
  return {"property", {"property"}, property_settings, describe_property};
}

}  // namespace deepwell::deepmd
