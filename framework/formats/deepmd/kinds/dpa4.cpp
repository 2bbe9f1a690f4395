#include "deepwell/base/error.h"
#include "deepwell/formats/deepmd/kinds.h"
#include "deepwell/formats/deepmd/kinds/dpa4_tables.h"
#include "deepwell/formats/deepmd/layers.h"

namespace deepwell::deepmd {
namespace {

/// Version 1.0 has other formulas, and 1.2 differs only for spins.
constexpr double kVersion = 1.1;

void check_version(double version) {
  if (version > 1.05 && version < 1.25) return;
  throw Error("version {:.1f} of DPA-4 is not implemented, only 1.1 and 1.2", version);
}

Json descriptor_settings(const Json& tree) {
  check_version(tree.at("@version").get<double>());
  Json settings = tree.at("config");
  for (const char* key : {"inner_clamp_r_inner", "inner_clamp_r_outer", "use_spin"}) {
    expect(settings, key, {nullptr});
    settings.erase(key);
  }
  for (const char* key : {"ntypes", "type_map", "s2_grid_resolution"}) settings.erase(key);
  return settings;
}

void describe_descriptor(const Part& part, const Json& settings) {
  part.classify("Descriptor", kVersion);
  Json config = settings;
  config.erase("type");
  config.update({{"ntypes", part.types().count},
                 {"type_map", part.type_map()},
                 {"precision", part.precision()}});
  part.note("config", config);
  part.note("env_mat", {{"rcut", settings.at("rcut")},
                        {"rcut_smth", settings.at("rcut")},
                        {"protection", 1e-7},
                        {"use_exp_switch", false}});
  const char* version = "version_tensor";
  check_version(part.lacks(version, version)
                    ? 1.0
                    : part.exchange(version, version, Array::scalar(kVersion)).item());

  for (const std::string& name : part.own_names()) {
    std::string theirs = name;
    const std::size_t at = name.rfind("degree_weight");
    if (at != std::string::npos) theirs.replace(at, std::string::npos, "weight");
    part.array({theirs, theirs, name});
  }
  Choice<DescriptorSettings> choice;
  Options::read(settings, [&](Options& options) { choice.declare(options); });
  for (const auto& [name, table] : dpa4_tables(dynamic_cast<const Dpa4Settings&>(*choice), part)) {
    part.overlook({("@variables/" + name).c_str()});
    if (part.is_writing()) part.exchange(name, name, table);
  }
}

void describe_gated_fitting(const Part& part, const Json& given) {
  Json settings = given;
  Json& neuron = settings.at("neuron");
  const auto layer = [&](std::size_t index, const char* name) {
    return fmt::format("layers.{}.{}", index, name);
  };
  for (std::size_t index = 0; index < neuron.size(); ++index) {
    neuron[index] = part.own(layer(index, "weight")).dims()[2] / 2;
  }
  const std::int64_t inputs = part.own(layer(0, "weight")).dims()[1];
  describe_fitting_inputs(part, settings, inputs);
  part.set("mixed_types", true);
  part.set("var_name", "energy");
  part.set("dim_out", 1);
  part.set("atom_ener", Json::array());
  part.set("case_film_embd", false);
  part.array({"bias_atom_e", "bias_atom_e", "type_bias"});

  const Part nets = part.child({"nets", "filter_layers", ""});
  nets.classify("NetworkCollection", 1);
  nets.set("ndim", 0);
  nets.set("ntypes", part.types().count);
  nets.set("network_type", "sezm_fitting_network");
  const Part network = nets.child({"networks/0", "networks.0", ""});
  network.classify("GLUFittingNet", 1);
  network.set("in_dim", inputs);
  network.set("out_dim", 1);
  network.set_from(settings, {"neuron", "activation_function", "resnet_dt", "dim_case_embd"});
  network.note("precision", part.precision());
  network.set("bias_out", false);
  network.note("descriptor_dim", inputs - settings.at("numb_fparam").get<std::int64_t>() -
                                     settings.at("numb_aparam").get<std::int64_t>() -
                                     settings.at("dim_case_embd").get<std::int64_t>());
  network.set("case_film_embd", false);
  network.overlook({"trainable"});
  const auto describe = [&](const std::string& theirs, const std::string& own) {
    describe_member(network, {theirs, theirs, own}, 0);
  };
  for (std::size_t index = 0; index < neuron.size(); ++index) {
    describe(fmt::format("hidden_layers.{}.linear.matrix", index), layer(index, "weight"));
    describe(fmt::format("hidden_layers.{}.linear.bias", index), layer(index, "bias"));
  }
  describe("output_layer.matrix", layer(neuron.size(), "weight"));
}

/// The PyTorch back end wraps the tree of a standard model.
Json wrapped_settings(const Json& tree) {
  expect(tree, "@version", {1});
  expect(tree, "bridging_method", {nullptr, "none", "None", "NONE"});
  Json inner = tree.at("atomic_model");
  expect(inner, "@version", {2, 3});
  expect(inner, "active_mode", {nullptr, "ener"});
  inner["@version"] = 2;
  return standard_model_kind().settings(inner);
}

void describe_wrapped(const Part& root, const Json& settings) {
  if (root.is_writing()) {  // DeePMD-kit runs a .dp file only if its tree is the plain one.
    root.note("type", "standard");
    standard_model_kind().describe(root, settings);
    return;
  }
  root.classify("Model", 1);
  root.overlook({"bridging_method", "bridging_r_inner", "bridging_r_outer"});
  const Part inner = root.child({"atomic_model", "", ""});
  standard_model_kind().describe(inner, settings);
  inner.overlook({"type", "active_mode", "@variables/dens_force_rmsd"});
}

}  // namespace

Kind dpa4_model_kind() {
  return {"dpa4", {"SeZM", "sezm", "DPA4", "dpa4"}, wrapped_settings, describe_wrapped};
}

Kind dpa4_kind() {
  return {"dpa4", {"SeZM", "sezm", "DPA4", "dpa4"}, descriptor_settings, describe_descriptor};
}

Kind gated_fitting_kind() {
  return {"dpa4_ener", {"sezm_ener", "dpa4_ener"}, fitting_settings, describe_gated_fitting};
}

}  // namespace deepwell::deepmd
