#include "deepwell/dynamics/structure.h"

#include <catch2/catch_test_macros.hpp>

#include "support/numbers.h"

namespace deepwell::testing {
namespace {

Cell cube(double side) {
  return {{{{side, 0, 0}, {0, side, 0}, {0, 0, side}}}, {true, true, true}};
}

TEST_CASE("a molecule across the cell's face is made whole, and a chain is not") {
  const std::vector radii{0.8, 0.4};
  const Frame water{{0, 1, 1}, {{10.1, 1, 1}, {4.2, 1, 1}, {0.3, 1.9, 1}}, cube(5)};
  const Bonds bonds = find_bonds(water, radii);
  CHECK(bonds[0].size() == 2);
  CHECK(bonds[1].size() == 1);
  const std::vector<Vector3> whole = whole_molecules(water, bonds);
  CHECK(max_difference(whole[0], Vector3{5.1, 1, 1}) < 1e-12);
  CHECK(max_difference(whole[1], Vector3{4.2, 1, 1}) < 1e-12);
  CHECK(max_difference(whole[2], Vector3{5.3, 1.9, 1}) < 1e-12);

  const Frame chain{{0, 0, 0}, {{0.1, 1, 1}, {1.6, 1, 1}, {3.1, 1, 1}}, cube(4.5)};
  const std::vector<Vector3> links = whole_molecules(chain, find_bonds(chain, radii));
  for (int atom = 0; atom < 3; ++atom)
    CHECK(max_difference(links[atom], chain.positions[atom]) < 1e-12);
}

TEST_CASE("the radial distribution of an ideal gas is 1, and that of an absent type 0") {
  Rng rng(1);
  Frame gas{.cell = cube(12)};
  for (int atom = 0; atom < 900; ++atom) {
    gas.types.push_back(atom % 3 == 0 ? 0 : 1);
    gas.positions.push_back({rng.uniform(0, 12), rng.uniform(0, 12), rng.uniform(0, 12)});
  }
  const std::vector<TypePair> pairs{{0, 1}, {1, 1}, {0, 2}};
  const auto distributions = radial_distributions(gas, pairs, 6, 3);
  CHECK(max_difference(distributions[0], std::vector(3, 1.0)) < 0.05);
  CHECK(max_difference(distributions[1], std::vector(3, 1.0)) < 0.05);
  CHECK(distributions[2] == std::vector(3, 0.0));
}

}  // namespace
}  // namespace deepwell::testing
