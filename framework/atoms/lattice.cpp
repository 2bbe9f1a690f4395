#include "deepwell/atoms/lattice.h"

#include <fmt/ranges.h>

#include <Eigen/Geometry>
#include <cmath>
#include <span>
#include <utility>

#include "deepwell/atoms/geometry_limits.h"
#include "deepwell/base/error.h"

namespace deepwell {
namespace {

using Eigen::Vector3d;

/// The reduction of Lenstra, Lenstra and Lovász. Dependent vectors would shrink without end, so it
/// stops, and returns false, on meeting a translation shorter than kMinPeriod.
bool shorten(std::span<Vector3d> basis) {
  constexpr double kWorthSwapping = 0.99;  // Below 1, so that rounding cannot swap back and forth.
  std::array<Vector3d, 3> heights;         // The part of each vector normal to those before it.

  for (std::size_t current = 0; current < basis.size();) {
    const auto share = [&](std::size_t earlier) {
      return basis[current].dot(heights[earlier]) / heights[earlier].squaredNorm();
    };
    for (std::size_t earlier = current; earlier-- > 0;) {
      basis[current] -= std::rint(share(earlier)) * basis[earlier];
    }
    if (basis[current].norm() < kMinPeriod) return false;

    // The vector moves forward if it would be less high there than its predecessor is.
    Vector3d height = basis[current];
    std::size_t place = 0;
    for (; place < current; ++place) {
      const bool lower = height.squaredNorm() < kWorthSwapping * heights[place].squaredNorm();
      if (place + 1 == current && lower) break;
      height -= share(place) * heights[place];
    }
    if (place < current) {
      std::swap(basis[place], basis[current]);
      current = place;
    } else {
      heights[current++] = height;
    }
  }
  return true;
}

}  // namespace

Cell reduce_lattice(const Cell& cell) {
  std::array<Vector3d, 3> basis;
  std::size_t rank = 0;
  for (int axis = 0; axis < 3; ++axis) {
    if (!cell.periodic[axis]) continue;
    if (!has_usable_coordinates(cell.vectors[axis])) {
      throw Error("cell vector {} is {}, but coordinates must be finite and within {:g} Å",
                  "abc"[axis], cell.vectors[axis], kMaxCoordinate);
    }
    basis[rank++] = Vector3d(cell.vectors[axis].data());
  }
  if (!shorten(std::span(basis).first(rank))) {
    throw Error("the periodic cell {} is zero or flat: it repeats within less than {} Å",
                cell.vectors, kMinPeriod);
  }

  if (rank < 1) basis[0] = Vector3d::UnitX();
  if (rank < 2) basis[1] = basis[0].unitOrthogonal();
  if (rank < 3) basis[2] = basis[0].cross(basis[1]).normalized();

  Cell reduced;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    Vector3d::Map(reduced.vectors[axis].data()) = basis[axis];
    reduced.periodic[axis] = axis < rank;
  }
  return reduced;
}

}  // namespace deepwell
