#include "deepwell/atoms/neighbors.h"

#include <Eigen/Core>
#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <limits>

#include "atoms/frames.h"
#include "deepwell/atoms/lattice.h"
#include "deepwell/base/random.h"
#include "deepwell/base/threads.h"

namespace deepwell::testing {
namespace {

using Eigen::Vector3d;

Vector3d as_vector(const Vector3& vector) { return Vector3d(vector.data()); }

void add(Vector3& target, double factor, const Vector3& vector) {
  Vector3d::Map(target.data()) += factor * as_vector(vector);
}

Vector3 random_vector(Rng& rng, double low, double high) {
  return {rng.uniform(low, high), rng.uniform(low, high), rng.uniform(low, high)};
}

double random_integer(Rng& rng, double bound) { return std::round(rng.uniform(-bound, bound)); }

/// Up to 20 atoms inside a triclinic cell of either hand, thin or wide, periodic along any axes.
Frame random_frame(Rng& rng) {
  Cell cell;
  for (int axis = 0; axis < 3; ++axis) {
    const double length = 2 * std::exp(rng.uniform(0, 2.5));
    cell.vectors[axis] = random_vector(rng, -0.3 * length, 0.3 * length);
    cell.vectors[axis][axis] = rng.below(2) == 0 ? length : -length;
    cell.periodic[axis] = rng.below(3) > 0;
  }
  std::vector<Vector3> positions(1 + rng.below(20));
  for (Vector3& position : positions) {
    for (const Vector3& vector : cell.vectors) add(position, rng.uniform(), vector);
  }
  return frame_of(positions, cell);
}

/// Tries every pair under every translation that could matter. Atoms must lie inside the cell.
NeighborLists brute_force(const Frame& frame, double cutoff) {
  const auto& vectors = frame.cell.vectors;
  std::vector<Vector3> translations(1);
  for (int axis = 0; axis < 3; ++axis) {
    if (!frame.cell.periodic[axis]) continue;
    const double largest_face =
        as_vector(vectors[(axis + 1) % 3]).norm() * as_vector(vectors[(axis + 2) % 3]).norm();
    const int reach = 1 + static_cast<int>(cutoff * largest_face / frame.cell.volume());
    for (const Vector3& translation : std::exchange(translations, {})) {
      for (int cells = -reach; cells <= reach; ++cells) {
        add(translations.emplace_back(translation), cells, vectors[axis]);
      }
    }
  }
  NeighborLists lists(frame.size());
  for (std::int32_t centre = 0; centre < frame.size(); ++centre) {
    for (std::int32_t atom = 0; atom < frame.size(); ++atom) {
      for (const Vector3& translation : translations) {
        Vector3 vector = frame.positions[atom];
        add(vector, -1, frame.positions[centre]);
        add(vector, 1, translation);
        const double distance = as_vector(vector).norm();
        if (distance > 0 && distance <= cutoff) lists[centre].push_back({vector, distance, atom});
      }
    }
  }
  return lists;
}

bool alike(const Neighbor& left, const Neighbor& right, double tolerance) {
  return left.atom == right.atom && std::abs(left.distance - right.distance) <= tolerance &&
         (as_vector(left.vector) - as_vector(right.vector)).norm() <= tolerance;
}

/// Whether each centre has the same neighbours, in any order.
bool same(const NeighborLists& found, const NeighborLists& expected, double tolerance = 1e-12) {
  return std::ranges::equal(found, expected, [&](const auto& these, const auto& those) {
    return std::ranges::is_permutation(these, those, [&](const auto& left, const auto& right) {
      return alike(left, right, tolerance);
    });
  });
}

bool identical(const std::vector<Neighbor>& found, const std::vector<Neighbor>& expected) {
  return std::ranges::equal(
      found, expected, [](const auto& left, const auto& right) { return alike(left, right, 0); });
}

/// Checks a claim on many random frames, each with a random cutoff.
void for_random_frames(FunctionRef<bool(Frame&, double, Rng&)> claim) {
  for (int seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    Rng rng(seed);
    Frame frame = random_frame(rng);
    REQUIRE(claim(frame, rng.uniform(1, 6), rng));
  }
}

TEST_CASE("The search agrees with brute force in any cell") {
  for_random_frames([](Frame& frame, double cutoff, Rng&) {
    return same(find_all(frame, cutoff), brute_force(frame, cutoff));
  });
}

TEST_CASE("Moving atoms by lattice vectors changes no neighbour") {
  for_random_frames([](Frame& frame, double cutoff, Rng& rng) {
    const NeighborLists expected = find_all(frame, cutoff);
    for (Vector3& position : frame.positions) {
      for (int axis = 0; axis < 3; ++axis) {
        if (!frame.cell.periodic[axis]) continue;
        add(position, random_integer(rng, 1000), frame.cell.vectors[axis]);
      }
    }
    return same(find_all(frame, cutoff), expected, 1e-10);
  });
}

TEST_CASE("Choosing another basis for the lattice changes no neighbour") {
  for_random_frames([](Frame& frame, double cutoff, Rng& rng) {
    const NeighborLists expected = find_all(frame, cutoff);
    auto& [vectors, periodic] = frame.cell;
    for (int shear = 0; shear < 5; ++shear) {
      const auto target = rng.below(3);
      const auto source = (target + 1 + rng.below(2)) % 3;
      if (periodic[source]) add(vectors[target], random_integer(rng, 6), vectors[source]);
    }
    return same(find_all(frame, cutoff), expected, 1e-8);
  });
}

TEST_CASE("Cell vectors that are not periodic are ignored") {
  const double junk = GENERATE(0.0, 1e-3, std::numeric_limits<double>::quiet_NaN());
  for_random_frames([&](Frame& frame, double cutoff, Rng&) {
    const NeighborLists expected = find_all(frame, cutoff);
    for (int axis = 0; axis < 3; ++axis) {
      if (!frame.cell.periodic[axis]) frame.cell.vectors[axis].fill(junk);
    }
    return same(find_all(frame, cutoff), expected, 0);
  });
}

TEST_CASE("Order depends neither on earlier frames nor on threads") {
  NeighborSearch search;
  for_random_frames([&](Frame& frame, double cutoff, Rng&) {
    search.prepare(frame, cutoff);
    NeighborLists lists(frame.size());
    parallel_for(frame.size(), [&](std::int64_t centre) {
      search.find(static_cast<std::int32_t>(centre), lists[centre]);
    });
    return std::ranges::equal(lists, find_all(frame, cutoff), identical);
  });
}

TEST_CASE("Clusters scattered through a huge space keep their neighbours") {
  const Cell cell = GENERATE(Cell{}, cube(2e6));
  Rng rng(1);
  for (int trial = 0; trial < 20; ++trial) {
    std::vector<Vector3> positions;
    for (int cluster = 0; cluster < 2 + trial % 3; ++cluster) {
      const Vector3 corner = random_vector(rng, 0, 1e6);
      for (int atom = 0; atom < 5 + 2 * trial; ++atom) {
        add(positions.emplace_back(corner), 1, random_vector(rng, 0, 12));
      }
    }
    const Frame frame = frame_of(positions, cell);
    REQUIRE(same(find_all(frame, 5), brute_force(frame, 5)));
  }
}

TEST_CASE("A molecule on the corner of a huge box loses no digits") {
  const std::vector<Vector3> water = {{0.1, -0.1, 0}, {-0.7, 0.4, 0.1}, {0.9, 0.5, -0.2}};
  CHECK(same(find_all(frame_of(water, cube(1e5)), 6), brute_force(frame_of(water), 6), 1e-15));
}

TEST_CASE("Atoms on the faces of the cell are counted once") {
  const Frame inside = frame_of({{2.5, 2.5, 2.5}, {0, 1, 2}, {3, 0, 1}, {0, 0, 0}}, cube(5));
  const Frame on_faces = frame_of({{2.5, 2.5, 2.5}, {-5e-17, 1, 2}, {3, 5, 1}, {5, 5, 5}}, cube(5));
  CHECK(same(find_all(on_faces, 6), brute_force(inside, 6)));
}

TEST_CASE("A badly skewed cell is reduced to the cube that it describes") {
  const Cell skewed = periodic_cell({4, 0, 0}, {200, 4, 0}, {-4e6, 4e3, 4});
  CHECK(reduce_lattice(skewed).vectors == cube(4).vectors);
}

TEST_CASE("A neighbour exactly at the cutoff is included") {
  const Frame lone = frame_of({{0.5, 0.25, 1}}, cube(2));
  CHECK(find_all(lone, 2)[0].size() == 6);
  CHECK(find_all(lone, std::nextafter(2.0, 0.0))[0].empty());
}

TEST_CASE("An atom may have thousands of neighbours") {
  const Frame frame = frame_of({{0, 0, 0}, {0.3, 0.4, 0.5}}, cube(1.01));
  const NeighborLists lists = find_all(frame, 6);
  CHECK(lists[0].size() > 1500);
  CHECK(same(lists, brute_force(frame, 6)));
}

TEST_CASE("Frames of no atom or one have no neighbours") {
  const Cell cell = GENERATE(Cell{}, cube(10));
  CHECK(find_all(frame_of({}, cell), 6).empty());
  CHECK(find_all(frame_of({{1, 2, 3}}, cell), 6)[0].empty());
}

TEST_CASE("Neighbours are appended to those found before") {
  NeighborSearch search;
  search.prepare(frame_of({{0, 0, 0}, {0, 0, 1}}), 6);
  std::vector<Neighbor> found;
  search.find(0, found);
  search.find(1, found);
  CHECK(identical(found, {{{0, 0, 1}, 1, 1}, {{0, 0, -1}, 1, 0}}));
}

}  // namespace
}  // namespace deepwell::testing
