#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <limits>
#include <string>

#include "atoms/frames.h"
#include "deepwell/atoms/geometry_limits.h"
#include "deepwell/base/error.h"
#include "deepwell/base/random.h"

namespace deepwell::testing {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();

void check_refused(const Frame& frame, const std::string& reason, double cutoff = 6) {
  using Catch::Matchers::ContainsSubstring;
  using Catch::Matchers::StartsWith;
  CHECK_THROWS_WITH(find_all(frame, cutoff), StartsWith(frame.origin) && ContainsSubstring(reason));
}

TEST_CASE("Coordinates that are not finite, or absurdly large, are refused") {
  const double bad = GENERATE(kNotANumber, kInfinity, -kInfinity, 1e300);
  check_refused(frame_of({{0, 0, 0}, {1, bad, 0}}), "atom 1 is at");
  check_refused(frame_of({{0, 0, 0}}, periodic_cell({5, 0, 0}, {0, 5, bad}, {0, 0, 5})),
                "cell vector b");
}

TEST_CASE("A degenerate periodic cell is refused") {
  const Vector3 third = GENERATE(Vector3{0, 0, 0}, Vector3{5, 5, 0}, Vector3{3.14159, 2.71828, 0},
                                 Vector3{0, 5, 1e-3});
  check_refused(frame_of({{0, 0, 0}}, periodic_cell({5, 0, 0}, {0, 5, 0}, third)), "zero or flat");
}

TEST_CASE("Three cell vectors in any one plane are refused") {
  Rng rng(1);
  for (int trial = 0; trial < 200; ++trial) {
    const double slope_x = rng.normal(), slope_y = rng.normal();
    const auto in_plane = [&] {
      const double x = 10 * rng.normal(), y = 10 * rng.normal();
      return Vector3{x, y, slope_x * x + slope_y * y};
    };
    check_refused(frame_of({{0, 0, 0}}, {{in_plane(), in_plane(), in_plane()}, {true, true, true}}),
                  "zero or flat");
  }
}

TEST_CASE("A periodic cell of zeros is refused") {
  check_refused(frame_of({{0, 0, 0}}, cube(0)), "zero or flat");
}

TEST_CASE("A cell that gives atoms too many images is refused before they are made") {
  const Cell needle = periodic_cell({0.02, 0, 0}, {0, 0.02, 0}, {0, 0, 1e6});
  check_refused(frame_of({{0, 0, 0}}, cube(0.02)), "would have about");
  check_refused(frame_of({{0, 0, 0}}, needle), "would have about");
  check_refused(frame_of({{0, 0, 0}}, cube(5)), "would have about", 1e9);
}

TEST_CASE("An overcrowded spot in a sparse frame is refused") {
  Rng rng(1);
  std::vector<Vector3> positions(kMaxNeighbors + 2);
  for (Vector3& position : positions) position = {rng.uniform(), rng.uniform(), rng.uniform()};
  check_refused(frame_of(positions, cube(1000)), "atom 0 has more than");
}

TEST_CASE("Atoms that coincide are refused, also across the boundary") {
  check_refused(frame_of({{1, 1, 1}, {2, 2, 2}, {2, 2, 2}}), "atoms 1 and 2 coincide");
  check_refused(frame_of({{0, 1, 1}, {2, 2, 2}, {10 - 1e-5, 1, 1}}, cube(10)),
                "atoms 0 and 2 coincide");
  CHECK(find_all(frame_of({{0, 0, 0}, {2 * kMinDistance, 0, 0}}), 6)[0].size() == 1);
}

TEST_CASE("A cutoff that is not positive and finite is refused") {
  const double cutoff = GENERATE(0.0, -1.0, kInfinity, kNotANumber);
  check_refused(frame_of({{0, 0, 0}}), "cutoff", cutoff);
}

TEST_CASE("A search that refused a frame answers nothing until it is given a good one") {
  const Frame good = frame_of({{0, 0, 0}}, cube(5));
  NeighborSearch search;
  search.prepare(good, 6);
  CHECK_THROWS_AS(search.prepare(frame_of({{0, 0, 0}}, cube(0)), 6), Error);
  std::vector<Neighbor> found;
  CHECK_THROWS_AS(search.find(0, found), Error);
  CHECK(find_all(good, 6, search)[0].size() == 6);
}

}  // namespace
}  // namespace deepwell::testing
