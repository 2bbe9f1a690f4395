#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "deepwell/base/text.h"
#include "deepwell/datasets/lines.h"
#include "deepwell/datasets/numeric_array.h"

namespace deepwell::datasets {

using Words = std::vector<std::string_view>;

/// The start of `text`, quoted and escaped for a message.
std::string excerpt(std::string_view text);

/// A finite number, as C or Fortran writes it.
double parse_number(std::string_view word);

/// A whole number that is not negative.
std::int64_t parse_count(std::string_view word);

/// The words of a line, up to any #.
Words words_before_comment(std::string_view line);

/// [line, column], as numpy.savetxt writes it.
NumericArray parse_table(std::string_view text);
/// The same from a file, which messages name.
NumericArray read_table(const Path& file);

}  // namespace deepwell::datasets
