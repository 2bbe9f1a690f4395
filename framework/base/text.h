#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace deepwell {

/// The parts between separators, without the white space around them.
std::vector<std::string_view> split(std::string_view text, char separator);

std::string lowercase(std::string_view text);

/// The number, if the whole text is one.
template <class Number>
std::optional<Number> to_number(std::string_view text) {
  Number number{};
  const auto [end, status] =
      std::from_chars(std::to_address(text.begin()), std::to_address(text.end()), number);
  if (status != std::errc() || end != std::to_address(text.end())) return std::nullopt;
  return number;
}

/// The candidate that takes the fewest edits to reach from `word`, or nothing if there are none.
std::string nearest(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace deepwell
