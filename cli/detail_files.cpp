#include "deepwell/cli/detail_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <limits>
#include <utility>

namespace deepwell::cli {
namespace {

std::string rows(std::span<const double> label, std::span<const double> prediction, double scale,
                 std::size_t columns) {
  std::string text;
  for (std::size_t row = 0; row < prediction.size(); row += columns) {
    for (const std::span<const double> side : {label, prediction}) {
      for (std::size_t at = row; at < row + columns; ++at) {
        fmt::format_to(std::back_inserter(text), "{:.18e} ",
                       side.empty() ? std::numeric_limits<double>::quiet_NaN() : side[at] * scale);
      }
    }
    text.back() = '\n';
  }
  return text;
}

void commit_all(std::map<Path, AtomicFile>& files) {
  for (auto& [path, file] : files) file.commit();
  files.clear();
}

}  // namespace

void DetailFiles::start_system(std::string name) {
  commit_all(of_system_);
  system_ = std::move(name);
  std::ranges::replace(system_, '\n', ' ');
  ++system_number_;
}

Path DetailFiles::path(const Kind& kind, std::size_t frame) const {
  std::string extension = kind.suffix.empty() ? ".out" : fmt::format(".{}.out", kind.suffix);
  if (kind.layout != Layout::joined && system_number_ > 0) {
    extension += fmt::format(".{}", system_number_);
  }
  if (kind.layout == Layout::by_frame) extension += fmt::format(".{}", frame);
  return Path(prefix_).replace_extension(extension);
}

std::string DetailFiles::header(const Kind& kind, std::size_t frame, std::size_t columns) const {
  std::string text = "#";
  if (kind.layout == Layout::joined) text += fmt::format(" {}{}:", system_, kind.unit);
  if (kind.layout == Layout::by_frame) text += fmt::format(" {} - {}:", system_, frame);
  for (const std::string_view side : {"data", "pred"}) {
    for (std::size_t column = 0; column < columns; ++column) {
      text += fmt::format(" {}_{}", side, kind.columns[column % kind.columns.size()]);
      if (kind.numbered) text += std::to_string(column / kind.columns.size() + 1);
    }
  }
  return text + "\n";
}

void DetailFiles::add(const Kind& kind, std::size_t frame, std::span<const double> label,
                      std::span<const double> prediction, double scale) {
  if (prefix_.empty() || kind.layout == Layout::none || prediction.empty()) return;
  const std::size_t columns = kind.numbered ? prediction.size() : kind.columns.size();
  const std::string text = rows(label, prediction, scale, columns);
  const Path file = path(kind, frame);
  if (kind.layout == Layout::by_frame) {
    write_file(file, header(kind, frame, columns) + text);
    return;
  }
  const auto [entry, is_new] =
      (kind.layout == Layout::joined ? joined_ : of_system_).try_emplace(file, file);
  if (is_new) entry->second.write(header(kind, frame, columns));
  entry->second.write(text);
}

void DetailFiles::commit() {
  commit_all(of_system_);
  commit_all(joined_);
}

}  // namespace deepwell::cli
