#include <algorithm>
#include <catch2/generators/catch_generators_range.hpp>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "deepwell/potential/evaluator.h"
#include "support/errors.h"
#include "support/numbers.h"
#include "support/potentials.h"

// The laws that every potential obeys, over the cases of support/model_cases.json.

namespace deepwell {
namespace {

using testing::max_difference;
using testing::model_cases;
using testing::random_model;
using Matrix3 = std::array<Vector3, 3>;

std::vector<std::string> case_names() {
  std::vector<std::string> names;
  for (const auto& entry : model_cases().items()) names.push_back(entry.key());
  return names;
}

Frame with_inputs(Frame frame) {
  frame.fields = {{"fparam", {0.4}}, {"charge_spin", {-1, 2}}};
  return frame;
}

Frame frame_with_inputs(Rng& rng, int atoms) {
  Frame frame = testing::random_frame(rng, atoms);
  frame.types.back() = 2;
  return with_inputs(frame);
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

double largest(std::span<const double> values) {
  return max_difference(values, std::vector(values.size(), 0.0));
}

void check_derivatives(Evaluator& evaluate, const Frame& frame) {
  const auto slope = [&](const auto& changed) {
    constexpr double kStep = 1e-4;
    const auto across = [&](double step) {
      return evaluate(changed(step)).energy - evaluate(changed(-step)).energy;
    };
    return (8 * across(kStep) - across(2 * kStep)) / (12 * kStep);
  };
  std::vector<double> forces(3 * frame.size());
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
  CHECK(largest(forces) > 1e-6);
  CHECK(max_difference(evaluate(frame).forces, forces) < 1e-8);
  CHECK(max_difference(evaluate(frame).virial, virial) < 1e-8);
}

void check_invariance(Evaluator& evaluate, const Frame& frame) {
  Frame other = deformed(
      frame, {{{2 / 3., -2 / 3., 1 / 3.}, {2 / 3., 1 / 3., -2 / 3.}, {1 / 3., 2 / 3., 2 / 3.}}});
  for (Vector3& position : other.positions) position[1] += 17.3;
  std::ranges::reverse(other.positions);
  std::ranges::reverse(other.types);
  REQUIRE(other.types[0] != frame.types[0]);
  std::vector<double> energies = evaluate(other).atom_energies;
  std::ranges::reverse(energies);
  CHECK(max_difference(energies, evaluate(frame).atom_energies) < 1e-10);
}

/// A doubled cell has twice the energy, and a batch equals its frames one by one.
void check_extensivity(Evaluator& evaluate, const Frame& frame) {
  Frame doubled = frame;
  for (int atom = 0; atom < frame.size(); ++atom) {
    doubled.types.push_back(frame.types[atom]);
    doubled.positions.push_back(frame.positions[atom]);
    doubled.positions.back()[0] += frame.cell.vectors[0][0];
  }
  doubled.cell.vectors[0][0] *= 2;

  const Frame lone = with_inputs({.types = {1}, .positions = {{0, 0, 0}}});
  const std::vector<Frame> frames{frame, lone, doubled, with_inputs({})};
  const std::vector<Prediction> together = evaluate(frames);
  CHECK(std::abs(together[2].energy - 2 * together[0].energy) < 1e-10);
  for (std::size_t index = 0; index < frames.size(); ++index) {
    const Prediction alone = evaluate(frames[index]);
    CHECK(max_difference(alone.atom_energies, together[index].atom_energies) < 1e-10);
    CHECK(max_difference(alone.forces, together[index].forces) < 1e-10);
    CHECK(max_difference(alone.virial, together[index].virial) < 1e-10);
  }
}

/// How far the energy's slope or a force departs from its trend, as the last atom of a cluster
/// crosses that distance from the first.
double jump_at(Evaluator& evaluate, double cutoff) {
  constexpr double kStep = 1e-8;
  const auto at = [&](double distance) {
    return evaluate(with_inputs(
        {.types = {0, 1, 2, 0},
         .positions = {{0, 0, 0}, {0.9, 0.7, 0.2}, {1.3, -0.8, 0.5}, {distance, 0, 0}}}));
  };
  const Prediction before = at(cutoff - 3 * kStep);
  const Prediction inside = at(cutoff - kStep);
  const Prediction outside = at(cutoff + kStep);
  std::vector<double> extrapolated = inside.forces;
  for (std::size_t at = 0; at < extrapolated.size(); ++at) {
    extrapolated[at] += inside.forces[at] - before.forces[at];
  }
  return std::max(std::abs(outside.energy - 2 * inside.energy + before.energy) / kStep,
                  max_difference(outside.forces, extrapolated));
}

TEST_CASE("every registered descriptor is among the cases, and in a smooth form") {
  std::set<std::string> covered;
  for (const Json& settings : model_cases()) {
    if (settings.at("_smooth") == true) covered.insert(settings.at("descriptor").at("type"));
  }
  for (const std::string& name : DescriptorSettings::registry().names()) {
    CAPTURE(name);
    CHECK(covered.contains(DescriptorSettings::registry().at(name).name));
  }
}

TEST_CASE("every model is invariant, extensive, conservative and, where it says so, smooth") {
  const std::string name = GENERATE(from_range(case_names()));
  CAPTURE(name);
  Rng rng(1);
  const std::unique_ptr<Model> model = random_model(name, rng);
  Evaluator evaluate(*model);
  const Frame frame = frame_with_inputs(rng, 7);
  check_derivatives(evaluate, frame);
  check_invariance(evaluate, frame);
  check_extensivity(evaluate, frame);
  if (model_cases().at(name).at("_smooth") == false) return;
  for (const Reach* reach : model->settings().atomic->reaches()) {
    CAPTURE(reach->rcut);
    CHECK(jump_at(evaluate, reach->rcut) < 1e-5);
  }
}

TEST_CASE("the options that do not promise smoothness do jump") {
  Rng rng(1);
  const auto [name, cutoff] = GENERATE(table<std::string, double>({{"dpa1", 4}, {"dpa3", 3}}));
  const std::unique_ptr<Model> model = random_model(name, rng);
  Evaluator evaluate(*model);
  CHECK(jump_at(evaluate, cutoff) > 1e-2);
}

TEST_CASE("tables give the same energies and forces as the networks") {
  const std::string name = GENERATE("se_e2_a", "se_e2_r", "se_e3", "se_e3_tebd strip", "dpa1 mean",
                                    "dpa1 strip plain", "se_atten_v2 plain", "dpa2 rough");
  CAPTURE(name);
  Rng rng(2);
  const std::unique_ptr<Model> model = random_model(name, rng);
  const Frame frame = frame_with_inputs(rng, 9);
  const Prediction exact = Evaluator(*model, Tables::never)(frame);
  const Prediction tabulated = Evaluator(*model, Tables::always)(frame);
  CHECK(max_difference(tabulated.atom_energies, exact.atom_energies) < 1e-8);
  CHECK(max_difference(tabulated.forces, exact.forces) < 1e-8);
  CHECK(tabulated.forces != exact.forces);
}

TEST_CASE("ties for the last slot are not settled by the order of the atoms") {
  Rng rng(3);
  const std::unique_ptr<Model> model = random_model("dpa3", rng);
  Frame crystal{.cell = {{{{4, 0, 0}, {0, 4, 0}, {0, 0, 4}}}, {true, true, true}}};
  for (int site = 0; site < 8; ++site) {  // 6 neighbours at 2 Å and 12 at 2.83 Å, for 8 slots.
    crystal.types.push_back(site % 3);
    crystal.positions.push_back({2.0 * (site & 1), 1.0 * (site & 2), 0.5 * (site & 4)});
  }
  Evaluator evaluate(*model);
  const double energy = evaluate(crystal).energy;
  std::ranges::reverse(crystal.types);
  std::ranges::reverse(crystal.positions);
  CHECK(std::abs(evaluate(crystal).energy - energy) < 1e-10);
}

}  // namespace
}  // namespace deepwell
