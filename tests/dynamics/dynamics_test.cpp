#include "deepwell/dynamics/dynamics.h"

#include <algorithm>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>

#include "deepwell/dynamics/relaxation.h"
#include "support/errors.h"
#include "support/numbers.h"
#include "support/potentials.h"

namespace deepwell::testing {
namespace {

/// The range of the total energy over 20 fs of NVE, in eV.
double energy_range(const Model& model, const Frame& frame, double time_step) {
  Simulation simulation(model, frame);
  Dynamics dynamics(simulation, frame, {.ensemble = "nve", .time_step = time_step, .seed = 1});
  std::vector<double> totals;
  for (; dynamics.time() < 20; dynamics.step())
    totals.push_back(simulation.prediction().energy + dynamics.kinetic_energy());
  return std::ranges::max(totals) - std::ranges::min(totals);
}

TEST_CASE("atoms that wander get what a fresh search gives, with any skin and periodicity") {
  Rng rng(1);
  const auto model = random_model(GENERATE("se_e2_a", "dpa3"), rng);
  const double skin = GENERATE(0.0, 1.0);
  Frame frame = random_frame(rng, 7);
  frame.cell.periodic = {true, skin == 0, true};
  frame.positions[2][0] += 3 * frame.cell.vectors[0][0];
  Evaluator evaluate(*model, Tables::never);
  Simulation simulation(*model, frame, skin);
  for (int move = 0; move < 12; ++move) {
    for (Vector3& position : frame.positions) {
      for (double& coordinate : position) coordinate += rng.uniform(-0.1, 0.2);
    }
    simulation.move_to(frame.positions);
    const Prediction expected = evaluate(frame);
    CHECK(std::abs(simulation.prediction().energy - expected.energy) < 1e-8);
    CHECK(max_difference(simulation.prediction().forces, expected.forces) < 1e-8);
    CHECK(max_difference(simulation.prediction().virial, expected.virial) < 1e-8);
  }
}

TEST_CASE("a list serves until an atom has moved by half of the skin, or the cell changes") {
  Rng rng(2);
  Frame frame = random_frame(rng, 5);
  SkinList list(3, 1);
  const auto searches_after = [&](double& number, double change) {
    number += change;
    list.update(frame);
    return list.searches();
  };
  CHECK(searches_after(frame.positions[3][1], 0) == 1);
  CHECK(searches_after(frame.positions[3][1], 0.49) == 1);
  CHECK(searches_after(frame.positions[3][1], 0.02) == 2);
  CHECK(searches_after(frame.cell.vectors[0][0], 0.001) == 3);
}

TEST_CASE("in NVE the error of the energy falls fourfold with half of the time step") {
  Rng rng(3);
  const auto model = small_model();
  const Frame frame = random_frame(rng, 8);
  const double ratio = energy_range(*model, frame, 0.2) / energy_range(*model, frame, 0.1);
  CHECK(std::abs(ratio - 4) < 0.3);
}

TEST_CASE("drawn momenta have the temperature and no drift, and the thermostat finds another") {
  const auto model = small_model();
  Frame gas{.origin = "a gas"};
  for (int atom = 0; atom < 100; ++atom) {
    gas.types.push_back(atom % 2);
    gas.positions.push_back({100.0 * atom, 0, 0});
  }
  Simulation simulation(*model, gas);
  Dynamics dynamics(simulation, gas, {.temperature = 100, .seed = 1});
  CHECK(std::abs(dynamics.temperature() - 100) < 1e-9);
  Vector3 total{};
  const std::vector<double> momenta = dynamics.snapshot().fields.at("momenta");
  for (std::size_t at = 0; at < momenta.size(); ++at) total[at % 3] += momenta[at];
  CHECK(max_difference(total, Vector3{}) < 1e-12);

  dynamics.configure({.temperature = 500, .damping = 1});
  double mean = 0;
  for (int step = -20; step < 200; ++step) {
    dynamics.step();
    if (step >= 0) mean += dynamics.temperature() / 200;
  }
  CHECK(std::abs(mean - 500) < 15);
}

TEST_CASE("a lone atom moves at its momentum over its mass, and a spring draws it") {
  const auto model = small_model();
  const Frame atom{{0}, {{0, 0, 0}}, {}, {{"momenta", {2, 0, 0}}, {"masses", {4}}}, "an atom"};
  Simulation simulation(*model, atom);
  Dynamics dynamics(simulation, atom, {.ensemble = "nve", .time_step = 1});
  dynamics.step();
  CHECK(std::abs(dynamics.kinetic_energy() - 0.5) < 1e-15);
  // 0.5 eV on 4 u is a speed of 4911.3 m/s.
  CHECK(std::abs(simulation.frame().positions[0][0] - 0.049113) < 1e-6);

  dynamics.set_pull({{0, {0, -50, 0}}});
  dynamics.step();
  CHECK(simulation.frame().positions[0][1] < 0);
  CHECK_FAILS(dynamics.set_pull({{1, {}}}), "there is no atom 1");
}

TEST_CASE("a step or a move that cannot be made leaves the atoms as they were") {
  Rng rng(5);
  const auto model = small_model();
  const Frame frame = random_frame(rng, 6);
  Simulation simulation(*model, frame);
  Dynamics dynamics(simulation, frame, {.time_step = 500, .seed = 1});
  const Frame before = dynamics.snapshot();
  CHECK_FAILS(dynamics.step(), "The time step is too long");
  CHECK_FAILS(simulation.move_to(std::vector<Vector3>(6)), "coincide");
  CHECK(dynamics.snapshot().positions == before.positions);
  CHECK(dynamics.snapshot().fields == before.fields);
  CHECK_FAILS(dynamics.configure({.time_step = 0}), "time_step");

  simulation.move_to(frame.positions);
  CHECK(simulation.labelled().fields.at("force") == before.fields.at("force"));
}

TEST_CASE("relaxation goes downhill to where the forces vanish") {
  Rng rng(6);
  const auto model = small_model();
  Simulation simulation(*model, random_frame(rng, 4));
  const double first = simulation.prediction().energy;
  Relaxation relaxation(simulation);
  for (int step = 0; step < 300 && simulation.largest_force() > 1e-5; ++step) {
    const double before = simulation.prediction().energy;
    relaxation.step();
    REQUIRE(simulation.prediction().energy < before + 1e-5);
  }
  CHECK(simulation.largest_force() <= 1e-5);
  CHECK(simulation.prediction().energy < first);
}

}  // namespace
}  // namespace deepwell::testing
