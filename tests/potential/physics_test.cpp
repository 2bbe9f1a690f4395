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
using Matrix3 = std::array<Vector3, 3>;

const char* any_variant() {
  return GENERATE(
      "{}",
      R"({"descriptor": {"type_one_side": true, "resnet_dt": true, "activation_function": "gelu"}})",
      R"({"descriptor": {"exclude_types": [[1, 1]], "env_protection": 0.1}, "fitting_net": {"activation_function": "softplus"}})",
      R"({"pair_exclude_types": [[0, 0]], "atom_exclude_types": [1], "fitting_net": {"atom_ener": [1.5, null]}})");
}

Vector3 times(const Matrix3& matrix, const Vector3& vector) {
  Vector3 product{};
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) product[i] += matrix[i][j] * vector[j];
  }
  return product;
}

Frame deformed(Frame frame, const Matrix3& matrix) {
  for (Vector3& position : frame.positions) position = times(matrix, position);
  for (Vector3& vector : frame.cell.vectors) vector = times(matrix, vector);
  return frame;
}

Frame dimer(double distance) {
  return {.types = {0, 1}, .positions = {{0, 0, 0}, {0, distance, 0}}};
}

TEST_CASE("forces and virial are the derivatives of the energy") {
  constexpr double kStep = 1e-5;
  const std::unique_ptr<Model> model = small_model(any_variant());
  Evaluator evaluate(*model, GENERATE(Tables::never, Tables::always));
  Rng rng(1);
  const Frame frame = random_frame(rng, 7);
  const auto slope = [&](const auto& changed) {
    return (evaluate(changed(kStep)).energy - evaluate(changed(-kStep)).energy) / (2 * kStep);
  };
  std::vector<double> forces(21);
  for (std::size_t at = 0; at < forces.size(); ++at) {
    forces[at] = -slope([&](double step) {
      Frame moved = frame;
      moved.positions[at / 3][at % 3] += step;
      return moved;
    });
  }
  std::vector<double> virial(9);
  for (std::size_t at = 0; at < virial.size(); ++at) {
    virial[at] = -slope([&](double step) {
      Matrix3 strain{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
      strain[at / 3][at % 3] += step;
      return deformed(frame, strain);
    });
  }
  CHECK(max_difference(forces, std::vector(21, 0.0)) > 1e-4);
  CHECK(max_difference(evaluate(frame).forces, forces) < 1e-8);
  CHECK(max_difference(evaluate(frame).virial, virial) < 1e-8);
}

TEST_CASE("turning, mirroring, moving and renumbering the atoms changes no atom's energy") {
  const std::unique_ptr<Model> model = small_model(any_variant());
  Evaluator evaluate(*model);
  Rng rng(2);
  const Frame frame = random_frame(rng, 9);
  Frame other = deformed(
      frame, {{{2 / 3., -2 / 3., 1 / 3.}, {2 / 3., 1 / 3., -2 / 3.}, {-1 / 3., -2 / 3., -2 / 3.}}});
  for (Vector3& position : other.positions) position[1] += 17.3;
  std::ranges::reverse(other.positions);
  std::ranges::reverse(other.types);
  std::vector<double> energies = evaluate(other).atom_energies;
  std::ranges::reverse(energies);
  CHECK(max_difference(energies, evaluate(frame).atom_energies) < 1e-10);
}

TEST_CASE("a doubled cell has twice the energy, and a batch equals its frames one by one") {
  const std::unique_ptr<Model> model = small_model(any_variant());
  Evaluator evaluate(*model);
  Rng rng(3);
  const Frame frame = random_frame(rng, 5);
  Frame doubled = frame;
  for (int atom = 0; atom < 5; ++atom) {
    doubled.types.push_back(frame.types[atom]);
    doubled.positions.push_back(frame.positions[atom]);
    doubled.positions.back()[0] += frame.cell.vectors[0][0];
  }
  doubled.cell.vectors[0][0] *= 2;

  const std::vector<Frame> frames{frame, dimer(1), doubled, dimer(30), Frame()};
  const std::vector<Prediction> together = evaluate(frames);
  CHECK(std::abs(together[2].energy - 2 * together[0].energy) < 1e-10);
  for (std::size_t index = 0; index < frames.size(); ++index) {
    const Prediction alone = evaluate(frames[index]);
    CHECK(max_difference(alone.atom_energies, together[index].atom_energies) < 1e-10);
    CHECK(max_difference(alone.forces, together[index].forces) < 1e-10);
    CHECK(max_difference(alone.virial, together[index].virial) < 1e-10);
  }
}

TEST_CASE("the energy is smooth where a neighbour crosses the cutoff") {
  const std::unique_ptr<Model> model = small_model();
  Evaluator evaluate(*model);
  const Prediction inside = evaluate(dimer(4 - 1e-5));
  CHECK(std::abs(inside.energy - evaluate(dimer(4 + 1e-5)).energy) < 1e-13);
  CHECK(std::abs(inside.forces[1]) < 1e-10);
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
  const Prediction apart = Evaluator(*model)(dimer(9));
  CHECK(apart.atom_energies[0] == -3);
  CHECK(apart.atom_energies[1] != 0);
}

TEST_CASE("fparam comes from the frame or its default, and is never assumed") {
  const std::unique_ptr<Model> model =
      small_model(R"({"fitting_net": {"numb_fparam": 1, "default_fparam": [0.7]}})");
  Evaluator evaluate(*model);
  Frame frame = dimer(1);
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
