#include "deepwell/cli/detail_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <limits>

namespace deepwell::cli {
namespace {

std::string header(const DetailFiles::Kind& kind, std::string_view system) {
  constexpr std::string_view kAxes = "xyz";
  std::string text = fmt::format("# {}{}:", system, kind.unit);
  std::ranges::replace(text, '\n', ' ');
  for (const std::string_view side : {"data", "pred"}) {
    for (std::size_t column = 0; column < kind.columns; ++column) {
      text += fmt::format(" {}_{}", side, kind.symbol);
      if (kind.columns == 9) text += kAxes[column / 3];
      if (kind.columns > 1) text += kAxes[column % 3];
    }
  }
  return text + "\n";
}

}  // namespace

void DetailFiles::add(const Kind& kind, std::string_view system, std::span<const double> label,
                      std::span<const double> prediction, double scale) {
  if (prefix_.empty()) return;
  const auto [entry, is_new] = files_.try_emplace(
      kind.suffix, Path(prefix_).replace_extension(fmt::format(".{}.out", kind.suffix)));
  std::string text = is_new ? header(kind, system) : "";
  for (std::size_t row = 0; row < prediction.size(); row += kind.columns) {
    for (const std::span<const double> side : {label, prediction}) {
      for (std::size_t at = row; at < row + kind.columns; ++at) {
        fmt::format_to(std::back_inserter(text), "{:.18e} ",
                       side.empty() ? std::numeric_limits<double>::quiet_NaN() : side[at] * scale);
      }
    }
    text.back() = '\n';
  }
  entry->second.write(text);
}

void DetailFiles::commit() {
  for (auto& [suffix, file] : files_) file.commit();
}

}  // namespace deepwell::cli
