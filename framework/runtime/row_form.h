#pragma once

#include <optional>

#include "deepwell/graph/tensor.h"

namespace deepwell {

/// How a node can be computed a few rows at a time.
struct RowForm {
  /// Those of the result or, if it `sums`, of the operands. None if it needs its operands whole.
  std::optional<Extent> rows;
  /// Whether each row of the operands adds a term to the result.
  bool sums = false;
  /// For a sum whose result may be large, the operand that tells which of its rows a term goes to.
  std::optional<int> addresses;

  /// Whether a tile needs only its own rows of that operand.
  bool reads_by_row(const Node& node, int operand) const;
};

/// A product with more multiplications per row has a matrix too large to revisit for every tile.
constexpr std::int64_t kMaxFusedMultiplications = 16384;

/// `fused_multiplications` may lower that limit for products whose rows share their matrices.
RowForm row_form(const Tensor& tensor, std::int64_t fused_multiplications);

/// Whether its size is the same in every run.
inline bool is_fixed(const Tensor& tensor) { return tensor.shape().count().is_static(); }

}  // namespace deepwell
