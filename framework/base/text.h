#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace deepwell {

enum class EmptyParts : std::uint8_t { keep, drop };

/// The parts between any of the separators, without the white space around them.
std::vector<std::string_view> split(std::string_view text, std::string_view separators,
                                    EmptyParts empty_parts);

inline std::vector<std::string_view> split(std::string_view text, char separator) {
  return split(text, {&separator, 1}, EmptyParts::keep);
}

std::string lowercase(std::string_view text);

/// Throws if a file that starts with these bytes is UTF-16, or compressed.
void check_is_text(std::string_view start);

/// The number, if the whole text is one.
template <class Number>
std::optional<Number> to_number(std::string_view text) {
  Number number{};
  const auto [end, status] =
      std::from_chars(std::to_address(text.begin()), std::to_address(text.end()), number);
  if (status != std::errc() || end != std::to_address(text.end())) return std::nullopt;
  return number;
}

/// Not every standard library reads these.
template <>
std::optional<double> to_number(std::string_view text);

/// The candidate that takes the fewest edits to reach from `word`, or nothing if there are none.
std::string nearest(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace deepwell
