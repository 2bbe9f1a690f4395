#include "deepwell/atoms/neighbor_statistics.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cmath>
#include <string>

#include "atoms/frames.h"

namespace deepwell::testing {
namespace {

using Catch::Matchers::StartsWith;
using Counts = std::vector<std::int64_t>;

Frame pair_of_atoms(double distance) { return frame_of({{0, 0, 0}, {distance, 0, 0}}); }

TEST_CASE("Statistics are the extremes over all frames of all systems") {
  // Within 4.5 Å, each atom has 8 neighbours of the other type and 6 of its own.
  Frame crystal = frame_of({{0, 0, 0}, {2, 2, 2}}, cube(4));
  crystal.types = {0, 2};
  std::vector<System> systems(2, {.frames = std::vector(100, pair_of_atoms(3))});
  systems[0].frames[41] = crystal;
  systems[1].frames[99] = pair_of_atoms(0.75);

  const NeighborStatistics statistics = neighbor_statistics(systems, 3, 4.5);
  CHECK(statistics.min_distance == 0.75);
  CHECK(statistics.max_by_type == Counts{8, 0, 8});
  CHECK(statistics.max_total == 14);
}

TEST_CASE("Without a pair inside the cutoff the least distance is infinite") {
  const std::vector<System> systems = {{.frames = {pair_of_atoms(9), frame_of({})}}, {}};
  const NeighborStatistics statistics = neighbor_statistics(systems, 2, 6);
  CHECK(std::isinf(statistics.min_distance));
  CHECK(statistics.max_by_type == Counts{0, 0});
  CHECK(statistics.max_total == 0);
}

TEST_CASE("Statistics report the first unusable frame") {
  std::vector<System> systems(1);
  for (int index = 0; index < 300; ++index) {
    systems[0].frames.push_back(pair_of_atoms(index < 123 ? 1 : 0));
    systems[0].frames.back().origin = "frame " + std::to_string(index);
  }
  CHECK_THROWS_WITH(neighbor_statistics(systems, 1, 6), StartsWith("frame 123: atoms 0 and 1"));

  systems[0].frames[50].types[1] = 1;
  CHECK_THROWS_WITH(neighbor_statistics(systems, 1, 6), StartsWith("frame 50: type 1"));
}

}  // namespace
}  // namespace deepwell::testing
