#pragma once

#include <map>
#include <span>
#include <vector>

#include "deepwell/base/files.h"

namespace deepwell::cli {

/// The files of `test -d`: labels beside predictions. Each replaces an older one only when whole.
class DetailFiles {
 public:
  enum class Layout : std::uint8_t {
    none,
    /// PREFIX.SUFFIX.out, with a row for each frame or atom of all systems.
    joined,
    /// PREFIX.out.SYSTEM, with a row for each frame. The first system has no number.
    by_system,
    /// PREFIX.SUFFIX.out.SYSTEM.FRAME, with a row for each number. The same holds.
    by_frame,
  };

  struct Kind {
    Layout layout = Layout::none;
    std::string suffix;
    /// The names of the columns, for each of label and prediction.
    std::vector<std::string> columns;
    /// For the header, if the file names one.
    std::string unit;
    /// Whether the columns are repeated for each atom, with its number.
    bool numbered = false;
  };

  /// With an empty prefix nothing is written.
  explicit DetailFiles(Path prefix) : prefix_(std::move(prefix)) {}

  void start_system(std::string name);
  /// Adds a frame, with all numbers multiplied by `scale`. An empty label is written as nan.
  void add(const Kind& kind, std::size_t frame, std::span<const double> label,
           std::span<const double> prediction, double scale);
  void commit();

 private:
  Path path(const Kind& kind, std::size_t frame) const;
  std::string header(const Kind& kind, std::size_t frame, std::size_t columns) const;

  Path prefix_;
  std::string system_;
  std::int64_t system_number_ = -1;
  std::map<Path, AtomicFile> joined_, of_system_;
};

}  // namespace deepwell::cli
