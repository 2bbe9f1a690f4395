#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "deepwell/atoms/cell.h"

namespace deepwell {

/// An atom, or one of its periodic copies.
struct Image {
  Vector3 position;  // Å
  std::int32_t atom;
};

/// The finite piece of a periodic structure that holds every neighbour of its atoms.
struct Images {
  std::vector<Vector3> centres;  // [atom], gathered into one cell.
  std::vector<Image> all;        // The centres, and at least the copies within the cutoff of one.

  /// Replaces the contents. Throws if a position or the cell is unusable, or the cell is so small
  /// that atoms would have far more than kMaxNeighbors.
  void unfold(std::span<const Vector3> positions, const Cell& cell, double cutoff);
};

/// A little more than `cutoff`: enough to outweigh rounding in coordinates as large as `scale`.
inline double padded_cutoff(double cutoff, double scale) {
  return cutoff + 1e-14 * (cutoff + scale);
}

}  // namespace deepwell
