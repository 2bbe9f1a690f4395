#pragma once

#include <span>

#include "deepwell/atoms/neighbors.h"

// What one looks at in a frame of a simulation.

namespace deepwell {

/// [atom]: the neighbours that are nearer than the two types' radii, in Å, add up to.
using Bonds = std::vector<std::vector<Neighbor>>;
Bonds find_bonds(const Frame& frame, std::span<const double> radii);

/// An image of each atom, such that molecules are whole and have their middles in the cell. The
/// atoms of an endless network are in the cell themselves.
std::vector<Vector3> whole_molecules(const Frame& frame, const Bonds& bonds);

/// [pair of types, bin]: g(r), in equal bins from 0 to `range` Å. Unless the cell is periodic in
/// all directions, the mean density is that of a sphere of that radius.
using TypePair = std::array<std::int32_t, 2>;
std::vector<std::vector<double>> radial_distributions(const Frame& frame,
                                                      std::span<const TypePair> pairs, double range,
                                                      std::int32_t bins);

}  // namespace deepwell
