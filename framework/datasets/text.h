#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "deepwell/base/text.h"
#include "deepwell/datasets/numeric_array.h"

namespace deepwell::datasets {

using Words = std::vector<std::string_view>;

inline constexpr std::string_view kBlanks = " \t";

/// Walks through a text whose lines end in LF, CRLF or CR.
class Lines {
 public:
  explicit Lines(std::string_view text) : rest_(text) {}

  std::optional<std::string_view> next();
  /// The next line that is not blank.
  std::optional<std::string_view> next_filled();
  /// Of the line given last, counted from 1.
  std::int64_t number() const { return number_; }

 private:
  std::string_view rest_;
  std::int64_t number_ = 0;
};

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

}  // namespace deepwell::datasets
