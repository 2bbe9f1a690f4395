#include "deepwell/datasets/text.h"

#include <fast_float/fast_float.h>

#include <cmath>
#include <limits>
#include <utility>

#include "deepwell/base/error.h"

namespace deepwell::datasets {
namespace {

NumericArray table_of(Lines lines) {
  std::vector<double> values;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  while (const auto line = lines.next()) {
    const Words words = words_before_comment(*line);
    if (words.empty()) continue;
    if (rows++ == 0) columns = std::ssize(words);
    within(fmt::format("line {}", lines.number()), [&] {
      for (const auto word : words) values.push_back(parse_number(word));
      if (std::ssize(words) != columns) {
        throw Error("there are {} numbers, but {} in the lines above", words.size(), columns);
      }
    });
  }
  return {{rows, columns}, std::move(values)};
}

}  // namespace

std::string excerpt(std::string_view text) { return fmt::format("{:?}", text.substr(0, 60)); }

double parse_number(std::string_view word) {
  using fast_float::chars_format;
  const char* end = word.data() + word.size();
  // The status is not consulted, as it also objects to a number so small that it rounds to zero.
  double value = std::numeric_limits<double>::quiet_NaN();
  const auto parsed =
      fast_float::from_chars(std::to_address(word.begin()), end, value,
                             chars_format::fortran | chars_format::allow_leading_plus);
  if (parsed.ptr != end || !std::isfinite(value)) {
    throw Error("{} is not a finite number", excerpt(word));
  }
  return value;
}

std::int64_t parse_count(std::string_view word) {
  const std::int64_t count = to_number<std::int64_t>(word).value_or(-1);
  if (count < 0) throw Error("{} is not a count", excerpt(word));
  return count;
}

Words words_before_comment(std::string_view line) {
  return split(line.substr(0, line.find('#')), kBlanks, EmptyParts::drop);
}

NumericArray parse_table(std::string_view text) { return table_of(Lines(text)); }

NumericArray read_table(const Path& file) {
  Lines lines = Lines::of_file(file);
  return within(file.string(), [&] { return table_of(std::move(lines)); });
}

}  // namespace deepwell::datasets
