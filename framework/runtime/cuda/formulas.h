#pragma once

#include <optional>

#include "deepwell/base/function_ref.h"
#include "deepwell/runtime/cuda/job.h"

// The code for one element of each primitive. As on the CPU, it cannot tell a tile from a tensor:
// positions count from the first row in hand.

namespace deepwell::cuda {

/// The element of an operand at a position, which is an expression.
using Read = FunctionRef<std::string(int operand, const std::string& position)>;

/// An element that is a reduction over `k`.
struct Series {
  std::string_view reduction;
  Extent length;
  /// Whether a warp should share it, and not one thread have it.
  bool by_warp;
};
std::optional<Series> series_of(const Node& node);

/// Whether element `e` needs only element `e` of that operand.
bool reads_same_element(const Node& node, int operand);

/// Writes the statements that set the variable `name` to element `e`.
void write_element(const Node& node, const std::string& name, Read read, JobWriter& out);

/// For an operation whose operands' rows each add a term to some row of the result, the reduction.
std::optional<std::string_view> accumulation_of(const Node& node);
/// Writes the statement that does so for `count` rows, into a result that has been cleared.
void write_accumulation(const Node& node, const std::string& result, Read read, JobWriter& out);
/// The elements of one term.
Extent term_width(const Node& node);

}  // namespace deepwell::cuda
