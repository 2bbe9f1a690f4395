#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "deepwell/datasets/text.h"

namespace deepwell::datasets {

/// The key=value pairs on the second line of an extended XYZ frame. Other words are passed over.
class XyzComment {
 public:
  struct Pair {
    std::string_view key, value;  // Without their quotes.

    /// The entries of a list or a nested list, row by row.
    Words items() const { return split(value, " \t,[]{}", EmptyParts::drop); }
  };

  /// The object refers to `line`.
  explicit XyzComment(std::string_view line);

  const std::vector<Pair>& pairs() const { return pairs_; }

  /// Keys match in any case. Throws if the key recurs with another value.
  std::optional<Pair> find(std::string_view key) const;

 private:
  std::vector<Pair> pairs_;
};

}  // namespace deepwell::datasets
