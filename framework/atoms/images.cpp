#include "deepwell/atoms/images.h"

#include <fmt/ranges.h>

#include <Eigen/Geometry>
#include <Eigen/LU>
#include <algorithm>
#include <numbers>

#include "deepwell/atoms/geometry_limits.h"
#include "deepwell/atoms/lattice.h"
#include "deepwell/base/error.h"

namespace deepwell {
namespace {

using Eigen::AlignedBox3d;
using Eigen::Array3d;
using Eigen::Array3i;
using Eigen::Matrix3d;
using Eigen::Vector3d;

/// A reduced cell, and the fractional coordinates that it defines.
struct Axes {
  Matrix3d vectors;  // One in each column.
  Matrix3d inverse;
  Array3d periodic;  // 1 or 0

  explicit Axes(const Cell& cell) {
    const Cell reduced = reduce_lattice(cell);
    for (int axis = 0; axis < 3; ++axis) {
      vectors.col(axis) = Vector3d(reduced.vectors[axis].data());
      periodic[axis] = reduced.periodic[axis] ? 1 : 0;
    }
    inverse = vectors.inverse();
  }

  Array3d fractional(const Vector3& position) const { return inverse * Vector3d(position.data()); }

  /// The lattice point closest to `fraction` along each periodic axis.
  Array3d whole_cells(const Array3d& fraction) const { return periodic * fraction.rint(); }

  Vector3 shifted(Vector3 position, const Array3d& cells) const {
    Vector3d::Map(position.data()) += vectors * cells.matrix();
    return position;
  }

  /// How far a sphere extends from its middle, in fractional coordinates.
  Array3d reach(double radius) const { return radius * inverse.rowwise().norm(); }
};

/// Moves the atoms into the cell that has the first of them in its middle, and returns the
/// fractional box that they fill. Unlike a fixed cell, this one never tears apart a molecule in a
/// huge box, which would cost it digits.
AlignedBox3d gather(std::span<Vector3> positions, const Axes& axes) {
  const Array3d first = axes.fractional(positions.front());
  const Array3d middle = first - axes.whole_cells(first);
  AlignedBox3d filled;
  for (Vector3& position : positions) {
    position = axes.shifted(position, -axes.whole_cells(axes.fractional(position) - middle));
    filled.extend(axes.fractional(position).matrix());
  }
  return filled;
}

/// Roughly the neighbours of an atom if all were spread evenly. Clumping only adds to them.
double expected_neighbors(double atoms, const Axes& axes, const AlignedBox3d& filled,
                          double cutoff) {
  constexpr double kSphereInCube = std::numbers::pi / 6;
  const Array3d diameter = 2 * axes.reach(cutoff);
  // Along each axis, how many times the sphere spans all the atoms.
  const Array3d spans =
      (axes.periodic > 0).select(diameter, diameter / filled.sizes().array().max(diameter));
  const double own_images = spans.max(1).prod();
  return kSphereInCube * std::max(atoms * spans.prod(), own_images);
}

}  // namespace

void Images::unfold(std::span<const Vector3> positions, const Cell& cell, double cutoff) {
  const auto unusable = std::ranges::find_if_not(positions, has_usable_coordinates);
  if (unusable != positions.end()) {
    throw Error("atom {} is at {}, but coordinates must be finite and within {:g} Å",
                unusable - positions.begin(), *unusable, kMaxCoordinate);
  }
  const Axes axes(cell);
  centres.assign(positions.begin(), positions.end());
  all.clear();
  if (centres.empty()) return;

  const AlignedBox3d filled = gather(centres, axes);
  const double expected =
      expected_neighbors(static_cast<double>(centres.size()), axes, filled, cutoff);
  if (expected > kMaxNeighbors) {
    throw Error(
        "the frame is so dense, or its cell so flat, that an atom would have about {:.0f} "
        "neighbours within {} Å; the limit is {}",
        expected, cutoff, kMaxNeighbors);
  }

  const Array3d farthest = filled.min().array().abs().max(filled.max().array().abs()) + 1;
  const double scale = (axes.vectors.cwiseAbs() * farthest.matrix()).sum();
  const Array3d halo = axes.reach(padded_cutoff(cutoff, scale));
  const Array3d low = filled.min().array() - halo;
  const Array3d high = filled.max().array() + halo;
  for (std::int32_t atom = 0; atom < std::ssize(centres); ++atom) {
    const Array3d fraction = axes.fractional(centres[atom]);
    const Array3i first = (axes.periodic * (low - fraction).ceil()).cast<int>();
    const Array3i last = (axes.periodic * (high - fraction).floor()).cast<int>();
    for (int a = first[0]; a <= last[0]; ++a) {
      for (int b = first[1]; b <= last[1]; ++b) {
        for (int c = first[2]; c <= last[2]; ++c) {
          all.push_back({axes.shifted(centres[atom], Array3d(a, b, c)), atom});
        }
      }
    }
  }
}

}  // namespace deepwell
