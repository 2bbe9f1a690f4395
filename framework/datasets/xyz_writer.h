#pragma once

#include <span>

#include "deepwell/atoms/frame.h"

namespace deepwell {

/// A frame of extended XYZ, with those of `fields` that it has, under the names that ASE knows.
/// Numbers read back exactly.
std::string format_xyz(const Frame& frame, const std::vector<std::string>& type_map,
                       std::span<const Field> fields);

}  // namespace deepwell
