#include "deepwell/base/text.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

#include "deepwell/base/error.h"

namespace deepwell {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t at = 0; at < b.size(); ++at) {
      const std::size_t replace = diagonal + (letter == b[at] ? 0 : 1);
      diagonal = std::exchange(row[at + 1], std::min({replace, row[at] + 1, row[at + 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::vector<std::string_view> split(std::string_view text, std::string_view separators,
                                    EmptyParts empty_parts) {
  constexpr std::string_view kSpace = " \t\r\n";
  std::vector<std::string_view> parts;
  for (std::size_t begin = 0; begin <= text.size();) {
    const std::size_t end = std::min(text.find_first_of(separators, begin), text.size());
    std::string_view part = text.substr(begin, end - begin);
    part.remove_prefix(std::min(part.find_first_not_of(kSpace), part.size()));
    if (!part.empty() || empty_parts == EmptyParts::keep)
      parts.push_back(part.substr(0, part.find_last_not_of(kSpace) + 1));
    begin = end + 1;
  }
  return parts;
}

std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

void check_is_text(std::string_view start) {
  for (const std::string_view mark : {"\xFF\xFE", "\xFE\xFF"}) {
    if (start.starts_with(mark)) throw Error("the text is UTF-16; save it as UTF-8");
  }
  for (const std::string_view mark :
       {"\x1F\x8B", "BZh", "\xFD\x37zXZ", "\x28\xB5\x2F\xFD", "PK\3\4"}) {
    if (start.starts_with(mark)) throw Error("the file is compressed; unpack it first");
  }
}

template <>
std::optional<double> to_number(std::string_view text) {
  double number = 0;
  const char* last = std::to_address(text.end());
  const auto [end, status] = fast_float::from_chars(std::to_address(text.begin()), last, number);
  if (status != std::errc() || end != last) return std::nullopt;
  return number;
}

std::string nearest(std::string_view word, const std::vector<std::string>& candidates) {
  const std::string lower = lowercase(word);
  const auto best = std::ranges::min_element(candidates, {}, [&](const std::string& candidate) {
    return edit_distance(lower, lowercase(candidate));
  });
  return best == candidates.end() ? "" : *best;
}

}  // namespace deepwell
