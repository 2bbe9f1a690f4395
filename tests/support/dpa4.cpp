#include "support/dpa4.h"

#include <nlohmann/json.hpp>

#include "deepwell/base/random.h"

namespace deepwell::testing {

ModelSettings dpa4_settings(std::string_view patch) {
  Json json = Json::parse(R"({
    "type": "dpa4",
    "type_map": ["O", "H"],
    "descriptor": {"rcut": 3.5, "channels": 4, "n_radial": 3, "lmax": 2, "n_blocks": 1,
                   "mixing_layers": 2, "ffn_neurons": 4, "precision": "float64", "seed": 1},
    "fitting_net": {"neuron": [4], "precision": "float64", "seed": 2}})");
  json["descriptor"].update(Json::parse(patch));
  ModelSettings settings;
  Options::read(json, [&](Options& options) { settings.declare(options); });
  return settings;
}

std::unique_ptr<Model> random_dpa4(std::string_view patch) {
  std::unique_ptr<Model> model = dpa4_settings(patch).build();
  Rng rng(3);
  for_each_parameter(*model, [&](const std::string& /*path*/, Parameter& parameter) {
    std::vector<double> values = parameter.array().to_vector();
    for (double& value : values) value += rng.uniform(-0.3, 0.3);
    parameter.array().assign(Array(parameter.array().dims(), values));
  });
  return model;
}

}  // namespace deepwell::testing
