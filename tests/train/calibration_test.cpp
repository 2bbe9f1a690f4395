#include "deepwell/train/calibration.h"

#include <catch2/catch_test_macros.hpp>
#include <cmath>

#include "deepwell/train/offsets.h"
#include "support/numbers.h"
#include "support/potentials.h"

namespace deepwell {
namespace {

using testing::max_difference;

std::vector<double> offsets(
    const std::vector<std::pair<std::vector<std::int32_t>, double>>& formulas,
    std::string_view patch = "{}") {
  System system{.frames = {Frame{.types = {0, 0, 0}}}};  // Without an energy, it must not count.
  for (const auto& [types, energy] : formulas)
    system.frames.push_back({.types = types, .fields = {{"energy", {energy}}}});
  const std::unique_ptr<Model> model = testing::small_settings(patch).build();
  fit_offsets(*model, {&system, 1});
  return model->offsets().to_vector();
}

TEST_CASE("energy offsets are the least-squares fit to the formulas") {
  CHECK(max_difference(offsets({{{0, 1, 1}, -12}, {{1, 1}, -1}, {{1, 1}, -3}}),
                       std::vector{-10., -1.}) < 1e-12);
}

TEST_CASE("one formula gives the smallest offsets, unless one is preset") {
  CHECK(max_difference(offsets({{{0, 1, 1}, -10}}), std::vector{-2., -4.}) < 1e-12);
  CHECK(
      max_difference(offsets({{{0, 1, 1}, -10}}, R"({"preset_out_bias": {"energy": [null, -1]}})"),
                     std::vector{-8., -1.}) < 1e-12);
  CHECK(max_difference(offsets({{{0, 1, 1}, -10}}, R"({"atom_exclude_types": [0]})"),
                       std::vector{0., -5.}) < 1e-12);
  CHECK(offsets({}) == std::vector{0., 0.});
}

TEST_CASE("a type with atomic labels gets their mean, and the others the fit to the frames") {
  const std::unique_ptr<Model> model =
      testing::small_settings(R"({"fitting_net": {"type": "dos", "numb_dos": 2}})").build();
  const System system{.frames = {{.types = {0, 0}, .fields = {{"atom_dos", {1, 2, 3, 6}}}},
                                 {.types = {1, 1}, .fields = {{"dos", {2, -2}}}}}};
  fit_offsets(*model, {&system, 1});
  CHECK(max_difference(model->offsets().to_vector(), std::vector{2., 4., 1., -1.}) < 1e-12);
}

TEST_CASE("a property's spread is what its offsets leave unexplained, and never zero") {
  const System system{.frames = {{.types = {0, 0}, .fields = {{"gap", {2, 6}}}},
                                 {.types = {0, 0}, .fields = {{"gap", {6, 6}}}},
                                 {.types = {1}, .fields = {{"gap", {8, 3}}}}}};
  const auto check = [&](std::string_view options, const std::vector<double>& offsets,
                         double spread) {
    const std::unique_ptr<Model> model =
        testing::small_settings(fmt::format(R"({{"fitting_net": {{"type": "property",
            "property_name": "gap", "task_dim": 2, {}}}}})",
                                            options))
            .build();
    fit_offsets(*model, {&system, 1});
    CHECK(max_difference(model->offsets().to_vector(), offsets) < 1e-12);
    CHECK(max_difference(model->spreads().array().to_vector(),
                         std::vector{spread, 1., spread, 1.}) < 1e-12);
  };
  check(R"("intensive": false)", {2, 3, 8, 3}, std::sqrt(8 / 3.));
  check(R"("intensive": true)", {4, 6, 8, 3}, std::sqrt(8 / 3.));
  check(R"("distinguish_types": false)", {4, 3, 4, 3}, std::sqrt(26 / 3.));
}

TEST_CASE("statistics count empty slots, and have a floor and a default") {
  const std::unique_ptr<Model> model =
      testing::small_settings(
          R"({"descriptor": {"sel": [3, 1]}, "fitting_net": {"numb_fparam": 2}})")
          .build();
  const auto pair_at = [](double temperature) {
    return Frame{.types = {0, 0},
                 .positions = {{0, 0, 0}, {0, 0, 0.5}},
                 .fields = {{"fparam", {temperature, 7}}}};
  };
  const System system{.frames = {pair_at(100), pair_at(300)}};
  calibrate(*model, {&system, 1});

  // One of four slots holds (2, 0, 0, ±2).
  const State state = state_of(*model);
  const double direction = std::sqrt(4.0 / 12);
  CHECK(state.at("descriptor.environment.mean").to_vector() == std::vector{0.5, 0.});
  CHECK(max_difference(state.at("descriptor.environment.deviation").to_vector(),
                       std::vector{std::sqrt(0.75), 0.1}) < 1e-14);
  CHECK(max_difference(state.at("descriptor.environment.direction_deviation").to_vector(),
                       std::vector{direction, 0.1}) < 1e-14);
  CHECK(state.at("fitting.fparam.mean").to_vector() == std::vector{200., 7.});
  CHECK(max_difference(state.at("fitting.fparam.scale").to_vector(), std::vector{0.01, 100.}) <
        1e-12);
}

}  // namespace
}  // namespace deepwell
