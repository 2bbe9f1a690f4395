#pragma once

#include <cmath>
#include <cstdint>

#include "deepwell/atoms/cell.h"

// The bounds of usable geometry. They lie far from any real material, so a frame beyond them holds
// a mistake, and is refused before it can exhaust time or memory.

namespace deepwell {

/// Of one atom. Diamond under a 12 Å cutoff has 1,300.
inline constexpr std::int64_t kMaxNeighbors = 10'000;

/// Atoms closer than this coincide, Å.
inline constexpr double kMinDistance = 1e-4;

/// A lattice that repeats within less than this is degenerate, Å.
inline constexpr double kMinPeriod = 0.01;

/// Of a position or a lattice vector, Å. A double this large resolves only about kMinDistance.
inline constexpr double kMaxCoordinate = 1e12;

/// False for infinities and NaN too.
inline bool has_usable_coordinates(const Vector3& vector) {
  return std::abs(vector[0]) <= kMaxCoordinate && std::abs(vector[1]) <= kMaxCoordinate &&
         std::abs(vector[2]) <= kMaxCoordinate;
}

}  // namespace deepwell
