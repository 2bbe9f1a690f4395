#include "cli/columns.h"

#include "deepwell/base/text.h"

namespace deepwell::testing {

std::map<std::string, std::vector<double>> columns_of(std::string_view text) {
  std::map<std::string, std::vector<double>> columns;
  std::vector<std::string_view> names;
  for (const std::string_view line : split(text, "\n", EmptyParts::drop)) {
    const std::vector<std::string_view> words = split(line, "# ", EmptyParts::drop);
    if (words.at(0) == "step") names = words;
    if (line.starts_with('#')) continue;
    for (std::size_t column = 0; column < words.size(); ++column)
      columns[std::string(names.at(column))].push_back(to_number<double>(words[column]).value());
  }
  return columns;
}

}  // namespace deepwell::testing
