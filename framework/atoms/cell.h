#pragma once

#include <array>

namespace deepwell {

using Vector3 = std::array<double, 3>;

/// A lattice, in Å. Vectors along which it is not periodic may be anything, zero included.
struct Cell {
  std::array<Vector3, 3> vectors{};
  std::array<bool, 3> periodic{};

  bool any_periodic() const { return periodic[0] || periodic[1] || periodic[2]; }

  /// Of the cell as written, in Å³. Never negative.
  double volume() const;

  /// The image of a position that lies inside the cell. The periodic vectors must be independent.
  Vector3 wrapped(const Vector3& position) const;
};

}  // namespace deepwell
