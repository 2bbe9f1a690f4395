#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "deepwell/atoms/frame.h"
#include "deepwell/datasets/xyz_comment.h"

namespace deepwell::datasets {

/// Numbers from an XYZ file, with the key or column that they stand under.
struct Reading {
  std::string_view key;
  std::vector<double> values;
};

/// Throws unless `words` are numbers, and `width` of them if that is not 0.
Reading read_numbers(std::string_view key, std::span<const std::string_view> words,
                     std::int64_t width);

/// Whether `key` is one of the ways to write the name of a field.
bool spells(std::string_view key, std::string_view field_name);

/// The same, or what the field is computed from.
bool feeds(std::string_view key, const Field& field);

/// Keeps the first spelling of a label in `first`, and throws if a later one disagrees with it.
void merge(std::optional<Reading>& first, Reading next);

/// A per-frame field, if the comment line gives it. A stress becomes a virial through `cell`.
std::optional<Reading> read_label(const XyzComment& comment, const Field& field, const Cell& cell);

}  // namespace deepwell::datasets
