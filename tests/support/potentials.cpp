#include "support/potentials.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "support/files.h"
#include "support/numbers.h"

namespace deepwell::testing {

ModelSettings small_settings(std::string_view patch) {
  Json json = Json::parse(R"({
    "type_map": ["O", "H"],
    "descriptor": {"type": "se_e2_a", "sel": [30, 34], "rcut": 4, "rcut_smth": 1, "neuron": [4, 8],
                   "axis_neuron": 3, "seed": 1},
    "fitting_net": {"neuron": [8, 8], "seed": 2}})");
  json.merge_patch(Json::parse(patch));
  ModelSettings settings;
  Options::read(json, [&](Options& options) { settings.declare(options); });
  return settings;
}

void randomise_statistics(Model& model, Rng& rng) {
  model.offsets().assign(random_array(rng, model.offsets().dims(), -10, 0));
  for (const auto& [path, array] : state_of(model)) {
    if (path.ends_with("environment.mean"))
      array.assign(random_array(rng, array.dims(), 0.01, 0.05));
    if (path.ends_with("deviation")) array.assign(random_array(rng, array.dims(), 0.1, 0.2));
  }
}

std::unique_ptr<Model> small_model(std::string_view patch) {
  std::unique_ptr<Model> model = small_settings(patch).build();
  Rng rng(3);
  randomise_statistics(*model, rng);
  return model;
}

/// A case may extend an earlier one, which it names under "_like".
const Json& model_cases() {
  static const Json all = [] {
    Json resolved;
    const Json given = Json::parse(read_text(source_path("tests/support/model_cases.json")));
    for (const auto& [name, patch] : given.items()) {
      Json settings = patch.contains("_like") ? resolved.at(patch["_like"].get<std::string>())
                                              : Json::parse(R"({"type_map": ["O", "H", "Cu"],
          "fitting_net": {"neuron": [8, 8], "precision": "float64"}})");
      settings.merge_patch(patch);
      resolved[name] = settings;
    }
    return resolved;
  }();
  return all;
}

std::unique_ptr<Model> random_model(const std::string& name, Rng& rng) {
  ModelSettings settings;
  Options::read(model_cases().at(name), [&](Options& options) { settings.declare(options); });
  std::unique_ptr<Model> model = settings.build();
  for (const auto& [path, variable] : trainable_variables(*model)) {
    const Array& weights = stored_array(variable);
    weights.assign(random_array(rng, weights.dims(), -0.6, 0.6));
  }
  randomise_statistics(*model, rng);
  if (model_cases().at(name).contains("_without_mean")) {
    std::ranges::fill(state_of(*model).at("descriptor.environment.mean").as<double>(), 0);
  }
  return model;
}

Frame random_frame(Rng& rng, int atoms) {
  constexpr int kSide = 3;  // Atoms sit near the points of a grid, which keeps them apart.
  Frame frame{.cell = {{{{5, 0, 0}, {0.7, 5.2, 0}, {-0.4, 0.6, 4.9}}}, {true, true, true}},
              .origin = "a random frame"};
  std::vector<int> points(std::size_t{kSide} * kSide * kSide);
  std::iota(points.begin(), points.end(), 0);
  rng.shuffle(std::span(points));
  for (int atom = 0; atom < atoms; ++atom) {
    Vector3 position{};
    for (int axis = 0, rest = points.at(atom); axis < 3; ++axis, rest /= kSide) {
      const double fraction = (rest % kSide + rng.uniform(-0.2, 0.2)) / kSide;
      for (int k = 0; k < 3; ++k) position[k] += fraction * frame.cell.vectors[axis][k];
    }
    frame.positions.push_back(position);
    frame.types.push_back(atom % 3 == 1 ? 0 : 1);
  }
  return frame;
}

}  // namespace deepwell::testing
