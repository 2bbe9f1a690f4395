#pragma once

#include "deepwell/atoms/frame.h"

namespace deepwell::datasets {

/// Throws, naming the frame, unless it has atoms, only finite numbers, and a lattice vector along
/// each periodic direction.
void check_frame(const Frame& frame);

/// Throws if that is more than kMaxTypes.
void check_type_count(std::size_t count);

}  // namespace deepwell::datasets
