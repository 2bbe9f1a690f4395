#pragma once

#include <span>

#include "deepwell/atoms/frame.h"

namespace deepwell {

/// The magnetic moment of each atom, in any unit.
inline Field spin_field() { return {"spin", 3, true}; }

/// Makes `doubled` the geometry of `frame`, followed by a virtual atom for each real one. That has
/// the type of the real one plus the number of types, and lies scales[type] times its spin away.
void add_virtual_atoms(const Frame& frame, std::span<const double> scales, Frame& doubled);

/// The same for all frames.
std::vector<System> with_virtual_atoms(std::span<const System> systems,
                                       std::span<const double> scales);

}  // namespace deepwell
