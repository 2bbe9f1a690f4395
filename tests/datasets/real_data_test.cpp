#include <algorithm>
#include <catch2/matchers/catch_matchers_floating_point.hpp>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "datasets/samples.h"
#include "deepwell/datasets/systems.h"
#include "support/files.h"

namespace deepwell::testing {
namespace {

auto near(double expected) {
  return Catch::Matchers::WithinAbs(expected, 1e-9 * (1 + std::abs(expected)));
}

/// Of one field over a system.
struct Totals {
  int frames = 0;
  Values sums;  // [width]
  double absolute_sum = 0;
  double length_sum = 0;  // Of its rows, if they are vectors.
};

Totals add_up(const System& system, const Field& field) {
  Totals totals{.sums = Values(field.width)};
  for (const Frame& frame : system.frames) {
    const Values* values = frame.find(field.name);
    if (values == nullptr) continue;
    ++totals.frames;
    for (std::size_t entry = 0; entry < values->size(); ++entry) {
      totals.sums[entry % field.width] += (*values)[entry];
      totals.absolute_sum += std::abs((*values)[entry]);
      const double* row = &(*values)[entry];
      if (field.width == 3 && entry % 3 == 0)
        totals.length_sum += std::hypot(row[0], row[1], row[2]);
    }
  }
  return totals;
}

void check_atoms(const System& system, const nlohmann::json& facts) {
  Names elements = system.type_map;
  std::ranges::sort(elements);
  CHECK(elements == facts.at("elements").get<Names>());
  std::int64_t atoms = 0;
  int periodic = 0;
  std::set<std::multiset<std::int32_t>> formulas;
  for (const Frame& frame : system.frames) {
    formulas.emplace(frame.types.begin(), frame.types.end());
    atoms += frame.size();
    periodic += frame.cell.any_periodic() ? 1 : 0;
  }
  CHECK(system.frames.size() == facts.at("frames").get<std::size_t>());
  CHECK(atoms == facts.at("atoms").get<std::int64_t>());
  CHECK(periodic == facts.at("periodic_frames").get<int>());
  CHECK(formulas.size() == facts.at("formulas").get<std::size_t>());
  const auto [least, most] = std::ranges::minmax_element(system.frames, {}, &Frame::size);
  CHECK(nlohmann::json{least->size(), most->size()} == facts.at("atoms_per_frame"));
}

void check_labels(const System& system, const nlohmann::json& facts) {
  std::map<std::string, Totals> totals;
  for (const Field& field : labels()) {
    totals[field.name] = add_up(system, field);
    CHECK(totals[field.name].frames == facts.at("frames_with_" + field.name).get<int>());
  }
  CHECK_THAT(totals["energy"].sums[0], near(facts.at("energy_sum")));
  CHECK_THAT(totals["force"].absolute_sum, near(facts.value("force_abs_sum", 0.0)));
  CHECK_THAT(totals["force"].length_sum, near(facts.value("force_norm_sum", 0.0)));
  CHECK_THAT(totals["virial"].absolute_sum, near(facts.value("virial_abs_sum", 0.0)));
  const Values virial = facts.value("virial_sum", Values(9));
  for (int entry = 0; entry < 9; ++entry) {
    CHECK_THAT(totals["virial"].sums[entry], near(virial[entry]));
  }
}

TEST_CASE("published XYZ files read as they do in ASE") {
  const auto files =
      nlohmann::json::parse(read_text(shared_path("datasets/facts.json"))).at("files");
  const Path root = shared_path("datasets");
  const auto systems = read_systems(root, labels());
  CHECK(systems.size() == files.size());
  for (const System& system : systems) {
    INFO(system.name);
    const auto& facts = files.at(Path(system.name).lexically_relative(root).string());
    check_atoms(system, facts);
    check_labels(system, facts);
  }
}

TEST_CASE("DeePMD-kit's water example reads as it does in NumPy") {
  const auto systems = read_systems(shared_path("deepmd-examples/water/data"), labels());
  REQUIRE(systems.size() == 4);
  const System& two_sets = systems[1];
  CHECK(two_sets.type_map == Names{"O", "H"});
  REQUIRE(two_sets.frames.size() == 160);
  CHECK(two_sets.frames.back().size() == 192);
  CHECK_THAT(add_up(two_sets, {"energy"}).sums[0], near(-4790970.275390625));
  CHECK_THAT(add_up(two_sets, {"force", 3, true}).absolute_sum, near(55788.463376913096));
  CHECK(add_up(two_sets, {"virial", 9}).frames == 0);
}

}  // namespace
}  // namespace deepwell::testing
