#include <algorithm>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>

#include "deepwell/potential/evaluator.h"
#include "support/errors.h"
#include "support/numbers.h"
#include "support/potentials.h"

namespace deepwell {
namespace {

using testing::max_difference;
using testing::random_frame;
using testing::small_model;

Frame bare_dimer(double distance) {
  return {.types = {0, 1}, .positions = {{0, 0, 0}, {0, distance, 0}}};
}

TEST_CASE("lower precisions stay near float64, with energy offsets at full precision") {
  const auto [precision, tolerance] = GENERATE(
      table<std::string, double>({{"float32", 1e-5}, {"float16", 2e-2}, {"bfloat16", 2e-1}}));
  const std::unique_ptr<Model> exact = small_model();
  exact->offsets().as<double>()[0] = -350000.123456;
  const std::unique_ptr<Model> rounded = small_model(fmt::format(
      R"({{"descriptor": {{"precision": "{0}"}}, "fitting_net": {{"precision": "{0}"}}}})",
      precision));
  copy_state(state_of(*exact), state_of(*rounded));
  Rng rng(4);
  const Frame frame = random_frame(rng, 12);
  const double error = max_difference(Evaluator(*rounded)(frame).atom_energies,
                                      Evaluator(*exact)(frame).atom_energies);
  CHECK(error < tolerance);
  CHECK(error > 0);
}

TEST_CASE("with atom_ener and no mean, a lone atom has exactly its offset") {
  const std::unique_ptr<Model> model =
      testing::small_settings(R"({"fitting_net": {"atom_ener": [-3, null]}})").build();
  model->offsets().as<double>()[0] = -3;
  const Prediction apart = Evaluator(*model)(bare_dimer(9));
  CHECK(apart.atom_energies[0] == -3);
  CHECK(apart.atom_energies[1] != 0);
}

TEST_CASE("fparam comes from the frame or its default, and is never assumed") {
  const std::unique_ptr<Model> model =
      small_model(R"({"fitting_net": {"numb_fparam": 1, "default_fparam": [0.7]}})");
  Evaluator evaluate(*model);
  Frame frame = bare_dimer(1);
  const double by_default = evaluate(frame).energy;
  frame.fields["fparam"] = {0.7};
  CHECK(evaluate(frame).energy == by_default);
  frame.fields["fparam"] = {0.2};
  CHECK(evaluate(frame).energy != by_default);
  frame.fields["fparam"] = {0.2, 0.3};
  CHECK_FAILS(evaluate(frame), "fparam has 2 numbers, not 1");
  CHECK_FAILS(Evaluator(*small_model(R"({"fitting_net": {"numb_aparam": 1}})"))(frame),
              "needs aparam");
}

TEST_CASE("settings that contradict each other are refused") {
  CHECK_FAILS(small_model(R"({"descriptor": {"sel": [4]}})"),
              "sel has 1 entries, but the model has 2 types");
  CHECK_FAILS(small_model(R"({"descriptor": {"exclude_types": [[0, 2]]}})"),
              "exclude_types lists type 2");
  CHECK_FAILS(small_model(R"({"descriptor": {"axis_neuron": 9}})"), "axis_neuron must be between");
  CHECK_FAILS(small_model(R"({"descriptor": {"rcut_smth": 4}})"),
              "rcut_smth must be less than rcut");
  CHECK_FAILS(small_model(R"({"descriptor": {"type": "dpa9"}})"), "only these are implemented");
  CHECK_FAILS(small_model(R"({"type_map": ["H", "H"]})"), "names an element twice");
}

}  // namespace
}  // namespace deepwell
