#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "deepwell/datasets/text.h"

namespace deepwell::datasets {

/// In any case.
bool is_one_of(std::string_view word, std::initializer_list<std::string_view> choices);

/// T, True or 1, or their opposites.
std::optional<bool> to_flag(std::string_view word);

/// Whether the text starts with a key and an equals sign.
bool starts_with_pair(std::string_view text);

/// The key=value pairs on the second line of an extended XYZ frame. Other words are passed over.
class XyzComment {
 public:
  struct Pair {
    std::string_view key, value;  // Without their quotes.
    std::string_view next_word;  // What follows the value, unless that is a pair. It may be a unit.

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
