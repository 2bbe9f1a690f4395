#pragma once

#include <string_view>

#include "deepwell/datasets/numeric_array.h"

namespace deepwell {

/// Decodes a NumPy .npy file, of version 1 to 3, that holds floats, integers or booleans in either
/// byte order and either axis order.
NumericArray parse_npy(std::string_view bytes);

}  // namespace deepwell
