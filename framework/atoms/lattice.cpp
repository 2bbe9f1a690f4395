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

    Vector3d& height = heights[current];
    height = basis[current];
    for (std::size_t earlier = 0; earlier < current; ++earlier) {
      height -= share(earlier) * heights[earlier];
    }
    // The vector takes the place before it if it would be less high there than the one that is.
    const auto lower_at = [&](std::size_t place) {
      return (height + share(place) * heights[place]).norm() <
             kWorthSwapping * heights[place].norm();
    };
    if (current > 0 && lower_at(current - 1)) {
      std::swap(basis[current - 1], basis[current]);
      --current;
    } else {
      ++current;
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
