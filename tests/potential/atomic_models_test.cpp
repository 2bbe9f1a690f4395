#include <catch2/generators/catch_generators.hpp>
#include <cmath>

#include "deepwell/nn/serialization.h"
#include "deepwell/potential/atomic/pair_spline.h"
#include "deepwell/potential/evaluator.h"
#include "support/errors.h"
#include "support/numbers.h"
#include "support/potentials.h"

namespace deepwell {
namespace {

using testing::max_difference;
using testing::small_settings;

constexpr const char* kTable = R"({"type": "pairtab", "descriptor": null, "fitting_net": null,
                                   "tab_file": "t", "rcut": 4, "sel": 60})";
constexpr const char* kBlend = R"({"use_srtab": "t", "sw_rmin": 1, "sw_rmax": 2})";

/// Its slope is 0 at 0.5 and at 3.5, so a spline between those is exact.
double cubic(double distance) {
  const double u = (distance - 0.5) / 3;
  return 1 - u * u * (3 - 2 * u);
}

/// From 0.5 Å, in steps of 0.25 Å. The pairs have 1, 2 and 3 times the cubic.
Array cubic_table(std::int64_t rows = 13) {
  std::vector<double> numbers;
  for (std::int64_t row = 0; row < rows; ++row) {
    const double distance = 0.5 + 0.25 * static_cast<double>(row);
    numbers.insert(numbers.end(),
                   {distance, cubic(distance), 2 * cubic(distance), 3 * cubic(distance)});
  }
  return {{rows, 4}, numbers};
}

std::unique_ptr<Model> with_table(std::string_view patch, const Array& numbers = cubic_table()) {
  const ModelSettings settings = small_settings(patch);
  settings.atomic->load_tables([&](const std::string&) { return numbers; });
  return settings.build();
}

Frame dimer(double distance, std::int32_t first = 0, std::int32_t second = 1) {
  return {.types = {first, second}, .positions = {{0, 0, 0}, {0, distance, 0}}, .origin = "dimer"};
}

std::string linear(const Json& changes) {
  Json network = serialize(small_settings(), *small_settings().build()).config;
  Json settings =
      Json::parse(R"({"type": "linear_ener", "descriptor": null, "fitting_net": null})");
  settings["models"] = {network,
                        {{"type", "pairtab"}, {"tab_file", "t"}, {"rcut", 4}, {"sel", 60}}};
  settings.update(changes);
  return settings.dump();
}

TEST_CASE("a pair table gives each pair its own column, between the rows too") {
  Json settings = Json::parse(kTable);
  settings["rcut"] = 3.5;
  const std::unique_ptr<Model> model = with_table(settings.dump());
  Evaluator evaluate(*model);
  for (const double distance : {0.5, 0.61, 2.0, 3.49}) {
    CHECK(std::abs(evaluate(dimer(distance, 0, 0)).energy - cubic(distance)) < 1e-13);
    CHECK(std::abs(evaluate(dimer(distance, 1, 0)).energy - 2 * cubic(distance)) < 1e-13);
    CHECK(std::abs(evaluate(dimer(distance, 1, 1)).energy - 3 * cubic(distance)) < 1e-13);
  }
  CHECK(std::abs(evaluate(dimer(2, 0, 0)).forces[4] - 0.5) < 1e-13);
  CHECK(evaluate(dimer(3.5)).energy == 0);
  CHECK_FAILS(evaluate(dimer(0.49)), "dimer: atoms 0 and 1 are 0.49 Å apart, but the pair table");
  CHECK(max_difference(sample_knots(fit_pair_spline(cubic_table(), 3.5)), cubic_table()) < 1e-14);
}

TEST_CASE("a table that ends early falls to zero by the last grid point before the cutoff") {
  const std::unique_ptr<Model> model = with_table(kTable, cubic_table(7));
  Evaluator evaluate(*model);
  CHECK(std::abs(evaluate(dimer(2)).energy - 1) < 1e-13);
  CHECK(evaluate(dimer(3)).energy > 0.2);
  CHECK(std::abs(evaluate(dimer(3.75 - 1e-5)).energy) < 1e-8);
  CHECK(evaluate(dimer(3.8)).energy == 0);
}

TEST_CASE("a table that cannot mean what it says is refused") {
  const Array uneven = cubic_table();
  uneven.as<double>()[20] += 0.1;
  CHECK_FAILS(with_table(kTable, uneven), "evenly spaced, but row 6 has 1.85");
  CHECK_FAILS(with_table(kTable, cubic_table(1)), "at least 2 rows");
  CHECK_FAILS(with_table(kTable, cubic_table().view({4, 3})), "it has 3 columns");
  const auto two_rows = [](double first, double second) {
    return Array({2, 2}, std::vector{first, 1.0, second, 0.0});
  };
  CHECK_FAILS(with_table(kTable, two_rows(1, 2)), "has 2 columns, but the model's 2 types need 4");
  CHECK_FAILS(with_table(kTable, two_rows(2, 1)), "must rise");
  CHECK_FAILS(with_table(kTable, two_rows(5, 6)), "starts at 5 Å");
  CHECK_FAILS(with_table(kTable, two_rows(0, 1e-300)), "too fine");
  CHECK_FAILS(small_settings(kTable).build(), "has not been loaded");
}

TEST_CASE("a blend is the table close by, the network far off or alone, and smooth between") {
  const std::unique_ptr<Model> blend = with_table(kBlend);
  const std::unique_ptr<Model> network = small_settings().build();
  const std::unique_ptr<Model> pairs = with_table(kTable);
  Evaluator blended(*blend);
  Evaluator listed(*pairs);
  Evaluator learned(*network);
  CHECK(std::abs(blended(dimer(0.9)).energy - listed(dimer(0.9)).energy) < 1e-13);
  const double halfway = (listed(dimer(1.5)).energy + learned(dimer(1.5)).energy) / 2;
  CHECK(std::abs(blended(dimer(1.5)).energy - halfway) < 1e-12);
  for (const double distance : {2.1, 9.0}) {
    CHECK(std::abs(blended(dimer(distance)).energy - learned(dimer(distance)).energy) < 1e-13);
  }
  const double slope =
      (blended(dimer(1.3 + 1e-6)).energy - blended(dimer(1.3 - 1e-6)).energy) / 2e-6;
  CHECK(std::abs(blended(dimer(1.3)).forces[1] - slope) < 1e-8);
}

TEST_CASE("a linear model is the weighted sum of its parts, and its record needs no table") {
  const auto [weights, first, second] =
      GENERATE(Catch::Generators::table<const char*, double, double>(
          {{R"("sum")", 1, 1}, {R"("mean")", 0.5, 0.5}, {"[0.3, -2]", 0.3, -2}}));
  const std::unique_ptr<Model> built =
      with_table(linear({{"weights", Json::parse(weights)}, {"type_map", nullptr}}));
  const auto model = deserialize<ModelSettings>(serialize(built->settings(), *built));
  CHECK(model->types().names == std::vector<std::string>{"O", "H"});
  Rng rng(1);
  const Frame frame = testing::random_frame(rng, 9);
  const double expected = first * Evaluator(*small_settings().build())(frame).energy +
                          second * Evaluator(*with_table(kTable))(frame).energy;
  CHECK(std::abs(Evaluator(*model)(frame).energy - expected) < 1e-11);
}

TEST_CASE("combinations that are not implemented are refused by name") {
  CHECK_FAILS(small_settings(linear({{"weights", {1.0}}})), "weights must have one entry for each");
  CHECK_FAILS(small_settings(linear({{"models", Json::array()}})), "at least one model");
  CHECK_FAILS(small_settings(linear({{"type_map", {"H", "O"}}})), "models.0.type_map differs");
  CHECK_FAILS(small_settings(linear({{"shared_dict", {{"a", 1}}}})), "shared_dict");
  CHECK_FAILS(small_settings(linear(Json::parse(R"({"models": [{"type": "frozen"}]})"))),
              "model_file");
  CHECK_FAILS(small_settings(R"({"use_srtab": "t", "sw_rmax": 1})"), "sw_rmin is missing");
  for (const Json& change :
       Json::parse(R"([{"sw_rmin": 3}, {"smin_alpha": 0.01}, {"srtab_add_bias": false}])")) {
    Json settings = Json::parse(kBlend);
    settings.update(change);
    CHECK_FAILS(small_settings(settings.dump()), change.begin().key());
  }
}

}  // namespace
}  // namespace deepwell
