#pragma once

#include <cstdint>
#include <fstream>
#include <optional>
#include <string_view>
#include <vector>

#include "deepwell/base/files.h"

namespace deepwell::datasets {

inline constexpr std::string_view kBlanks = " \t";

/// Walks through a text whose lines end in LF, CRLF or CR. A line lasts until the next is asked
/// for.
class Lines {
 public:
  /// Bytes. A row of coord.raw this long has over a million atoms.
  static constexpr std::size_t kMaxLength = 128'000'000;

  /// The object refers to `text`.
  explicit Lines(std::string_view text) : rest_(text) {}
  /// Holds little more than one line of the file at a time.
  static Lines of_file(const Path& path);

  /// Throws if the line is longer than `max_length`, or the file is not text.
  std::optional<std::string_view> next();
  /// The next line that is not blank.
  std::optional<std::string_view> next_filled();
  /// Makes the line given last the next one too.
  void put_back() { repeats_ = true; }
  /// Of the line given or refused last, counted from 1.
  std::int64_t number() const { return number_; }

  std::size_t max_length = kMaxLength;

 private:
  /// Appends to what is left, which may move. False at the end of the text.
  bool read_more();

  std::string_view rest_, line_;
  std::int64_t number_ = 0;
  bool repeats_ = false;
  std::ifstream file_;
  std::vector<char> buffer_;  // For a file. It ends with rest_.
};

}  // namespace deepwell::datasets
