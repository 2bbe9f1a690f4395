#pragma once

#include "deepwell/atoms/cell.h"

namespace deepwell {

/// A cell with the same translations whose vectors are short and nearly orthogonal. The periodic
/// ones come first; the others are unit vectors at right angles to all the rest.
/// Throws if the periodic vectors are not finite, or are degenerate.
Cell reduce_lattice(const Cell& cell);

}  // namespace deepwell
