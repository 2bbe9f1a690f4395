#pragma once

#include <map>
#include <span>

#include "deepwell/base/files.h"

namespace deepwell::cli {

/// The files of `test -d`: labels beside predictions. They replace older ones at commit().
class DetailFiles {
 public:
  struct Kind {
    std::string_view suffix;  // "e" for PREFIX.e.out
    std::string_view unit;    // For the header, if the file names one.
    std::string_view symbol;  // "f"
    std::size_t columns;      // 1, 3 or 9, for each of label and prediction.
  };

  /// With an empty prefix nothing is written.
  explicit DetailFiles(Path prefix) : prefix_(std::move(prefix)) {}

  /// Adds rows, with all numbers multiplied by `scale`. An empty label is written as nan.
  void add(const Kind& kind, std::string_view system, std::span<const double> label,
           std::span<const double> prediction, double scale);

  void commit();

 private:
  Path prefix_;
  std::map<std::string_view, AtomicFile> files_;
};

}  // namespace deepwell::cli
