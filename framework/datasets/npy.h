#pragma once

#include <string_view>

#include "deepwell/base/files.h"
#include "deepwell/datasets/numeric_array.h"

namespace deepwell {

/// Decodes a NumPy .npy file, of version 1 to 3, that holds floats, integers or booleans in either
/// byte order and either axis order.
NumericArray parse_npy(std::string_view bytes);
/// The same from a file, which messages name. Its header is checked before the rest is read.
NumericArray read_npy(const Path& file);

/// The same without the header, as a list. `dtype` is NumPy's: "float32" or "<f4".
NumericArray parse_numbers(std::string_view dtype, std::string_view bytes);

/// What comes before the numbers in a .npy file, in C order. `dtype` is a code such as "<f8".
std::string npy_header(std::string_view dtype, const std::vector<std::int64_t>& shape);

}  // namespace deepwell
