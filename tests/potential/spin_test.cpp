#include <catch2/generators/catch_generators.hpp>
#include <cmath>

#include "deepwell/nn/serialization.h"
#include "deepwell/potential/evaluator.h"
#include "support/errors.h"
#include "support/numbers.h"
#include "support/potentials.h"

namespace deepwell {
namespace {

using testing::max_difference;
using testing::small_settings;

constexpr const char* kSpin = R"({"spin": {"use_spin": ["H"], "virtual_scale": 0.3}})";

/// The first atom has a type with spin, and a spin of exactly zero.
Frame magnetic_frame(Rng& rng, int atoms) {
  Frame frame = testing::random_frame(rng, atoms);
  std::vector<double>& spins = frame.fields["spin"] =
      testing::random_array(rng, {atoms, 3}).to_vector();
  std::fill_n(spins.begin(), 3, 0);
  return frame;
}

ModelSettings spin_settings(std::string_view spin) {
  return small_settings(fmt::format(R"({{"spin": {{{}}}}})", spin));
}

TEST_CASE("with spin, forces, magnetic forces and the virial are derivatives of the energy") {
  constexpr double kStep = 1e-6;
  const std::unique_ptr<Model> model = testing::small_model(kSpin);
  Evaluator evaluate(*model, GENERATE(Tables::never, Tables::always));
  Rng rng(1);
  Frame frame = magnetic_frame(rng, 5);
  const auto slope = [&](const auto& change) {
    Frame above = frame;
    Frame below = frame;
    change(above, kStep);
    change(below, -kStep);
    return (evaluate(below).energy - evaluate(above).energy) / (2 * kStep);
  };
  const Prediction predicted = evaluate(frame);
  const std::vector<double>& magnetic = predicted.fields.at("force_mag");
  REQUIRE(magnetic.size() == 15);
  CHECK(max_difference(magnetic, std::vector(15, 0.0)) > 1e-4);
  for (std::size_t at = 0; at < 15; ++at) {
    const auto move = [&](Frame& moved, double step) { moved.positions[at / 3][at % 3] += step; };
    const auto turn = [&](Frame& turned, double step) { turned.fields["spin"][at] += step; };
    CHECK(std::abs(predicted.forces[at] - slope(move)) < 1e-6);
    // The energy has a cusp at a spin of zero.
    if (at >= 3) CHECK(std::abs(magnetic[at] - slope(turn)) < 1e-6);
  }
  for (std::size_t at = 0; at < 9; ++at) {
    const auto strain = [&](Frame& strained, double step) {
      for (Vector3& position : strained.positions) position[at / 3] += step * position[at % 3];
      for (Vector3& vector : strained.cell.vectors) vector[at / 3] += step * vector[at % 3];
    };
    CHECK(std::abs(predicted.virial[at] - slope(strain)) < 1e-6);
  }
}

TEST_CASE("a batch of frames with spin equals the frames one by one") {
  const std::unique_ptr<Model> model = testing::small_model(kSpin);
  Evaluator evaluate(*model, Tables::never);
  Rng rng(2);
  const std::vector<Frame> frames{magnetic_frame(rng, 7), magnetic_frame(rng, 1),
                                  magnetic_frame(rng, 12)};
  const std::vector<Prediction> together = evaluate(frames);
  for (std::size_t index = 0; index < frames.size(); ++index) {
    const Prediction alone = evaluate(frames[index]);
    CHECK(max_difference(together[index].atom_energies, alone.atom_energies) < 1e-12);
    CHECK(max_difference(together[index].forces, alone.forces) < 1e-12);
  }
}

TEST_CASE("a spin model refuses frames without spin, and real atoms that coincide") {
  const std::unique_ptr<Model> model = testing::small_model(kSpin);
  Evaluator evaluate(*model);
  Rng rng(3);
  CHECK_FAILS(evaluate(testing::random_frame(rng, 4)), "needs spin");
  Frame frame = magnetic_frame(rng, 4);
  frame.positions[3] = frame.positions[1];
  CHECK_FAILS(evaluate(frame), "atoms 1 and 3 coincide");
}

TEST_CASE("all spellings of the spins mean the same, and wrong ones are refused") {
  for (const char* spelling : {R"("use_spin": [false, true], "virtual_scale": [9, 0.25])",
                               R"("use_spin": [1], "virtual_scale": [0.25])",
                               R"("use_spin": ["H"], "virtual_scale": 0.25)",
                               R"("use_spin": [1], "virtual_len": [0.5], "spin_norm": [2])"}) {
    CHECK(spin_settings(spelling).atomic->virtual_scales() == std::vector{0.0, 0.25});
  }
  CHECK_FAILS(spin_settings(R"("use_spin": [true], "virtual_scale": 1)"), "one entry for each");
  CHECK_FAILS(spin_settings(R"("use_spin": [2], "virtual_scale": 1)"), "lists type 2");
  CHECK_FAILS(spin_settings(R"("use_spin": ["Fe"], "virtual_scale": 1)"), "lists Fe");
  CHECK_FAILS(spin_settings(R"("use_spin": [0], "virtual_scale": 0)"), "must be positive");
  CHECK_FAILS(spin_settings(R"("use_spin": [0], "virtual_scale": [1, 1, 1])"),
              "one entry for each");
  CHECK_FAILS(spin_settings(R"("use_spin": [0])"), "virtual_scale is missing");
  CHECK_FAILS(spin_settings(R"("use_spin": [0], "scheme": "native")"), "scheme");
}

}  // namespace
}  // namespace deepwell
