#include "deepwell/formats/deepmd/torch_settings.h"

#include "support/errors.h"

namespace deepwell::deepmd {
namespace {

/// A frozen sum of one network and one table, as read_torch outlines it.
TorchModel frozen_sum() {
  return {.model_params = Json::object(),
          .arrays = {{"model.Default.atomic_model.models.1.tab_data",
                      Array(DType::float64, {1, 1, 7, 4})}},
          .modules = Json::parse(R"({"atomic_model": {
    "@class": "a.LinearEnergyAtomicModel", "type_map": ["Cu"], "weights": [2, 3], "models": {
      "0": {"@class": "a.DPAtomicModel",
            "descriptor": {"@class": "a.DescrptSeA", "sea": {
              "rcut": 4, "rcut_smth": 1, "sel": [9], "neuron": [2, 4], "axis_neuron": 2,
              "resnet_dt": false, "activation_function": "gelu", "precision": "float64",
              "set_davg_zero": false, "env_protection": 0.5, "type_one_side": true,
              "emask": {"no_exclusion": true}}},
            "fitting_net": {"@class": "a.EnergyFittingNet", "neuron": [3], "resnet_dt": true,
              "activation_function": "tanh", "precision": "float64", "numb_fparam": 0,
              "numb_aparam": 0, "dim_case_embd": 0, "default_fparam": null, "rcond": null,
              "use_aparam_as_mask": true, "remove_vaccum_contribution": [true]}},
      "1": {"@class": "a.PairTabAtomicModel", "tab_file": null, "rcut": 5, "sel": 20}}}})")};
}

TEST_CASE("the settings of a frozen linear model are recovered from its modules") {
  const Json settings = torch_settings(frozen_sum(), "Default");
  CHECK(settings.at("weights").dump() == "[2,3]");
  const Json& network = settings.at("models").at(0);
  CHECK(network.at("descriptor").at("type") == "se_e2_a");
  CHECK(network.at("descriptor").at("env_protection") == 0.5);
  CHECK(network.at("fitting_net").at("atom_ener").dump() == "[0.0]");
  CHECK(network.at("fitting_net").at("use_aparam_as_mask") == true);  // To be refused by name.
  CHECK(settings.at("models").at(1).at("tab_pieces") == 7);
}

TEST_CASE("an option that frozen modules do not tell is never guessed") {
  TorchModel file = frozen_sum();
  Json& descriptor = file.modules["atomic_model"]["models"]["0"]["descriptor"];
  descriptor["sea"]["emask"]["no_exclusion"] = false;
  CHECK_FAILS(torch_settings(file, "Default"), "does not tell exclude_types");
  descriptor["sea"].erase("rcut_smth");
  CHECK_FAILS(torch_settings(file, "Default"), "does not tell rcut_smth");
  descriptor["@class"] = "a.DescrptOther";
  CHECK_FAILS(torch_settings(file, "Default"), "DescrptOther cannot be recovered");
}

TEST_CASE("a checkpoint has the smin_alpha that it was trained with, and not that of its input") {
  const TorchModel file{
      Json::parse(R"({"descriptor": {}, "use_srtab": "gone.txt", "smin_alpha": 0.4})"),
      frozen_sum().arrays};
  const Json settings = torch_settings(file, "Default");
  CHECK_FALSE(settings.contains("smin_alpha"));
  CHECK(settings.at("tab_pieces") == 7);
}

}  // namespace
}  // namespace deepwell::deepmd
