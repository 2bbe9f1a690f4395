#include "deepwell/graph/projections.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "deepwell/graph/ops.h"

namespace deepwell {
namespace {

/// [x, gather(y, i), gather(z, i)] W = x W₁ + gather(y W₂ + z W₃, i). A gather that stands beside
/// other inputs of a layer is taken to repeat rows, not to choose a few.
Tensor project_before_gather(const Tensor& product, const Uses& /*uses*/) {
  const Tensor& joined = product->operands[0];
  const Tensor& matrices = product->operands[1];
  const auto is_gather = [](const Tensor& part) { return part.is(op::gather); };
  if (matrices.extent(0) != 1 || product->get("transposed") != 0) return {};
  if (!joined.is(op::concatenate) || joined->axis() != 1) return {};
  if (std::ranges::none_of(joined->operands, is_gather)) return {};

  struct Term {
    Tensor index;  // Undefined if the rows are the product's own.
    Tensor rows;
  };
  std::vector<Term> terms;
  std::int64_t end = 0;
  for (const Tensor& part : joined->operands) {
    const Tensor& rows = is_gather(part) ? part->operands[0] : part;
    const std::int64_t begin = std::exchange(end, end + part.extent(1).value());
    const Term term{is_gather(part) ? part->operands[1] : Tensor(),
                    segment_matmul(rows, slice(matrices, 1, begin, end),
                                   zeros({rows.extent(0)}, DType::int32))};
    const auto partner = std::ranges::find_if(terms, [&](const Term& other) {
      return other.index.id() == term.index.id() && other.rows.shape() == term.rows.shape();
    });
    if (partner == terms.end()) {
      terms.push_back(term);
    } else {
      partner->rows = partner->rows + term.rows;
    }
  }
  Tensor total;
  for (const auto& [index, rows] : terms) {
    const Tensor share = index.defined() ? gather(rows, index) : rows;
    total = total.defined() ? total + share : share;
  }
  return total;
}

/// x (W + A B) = x W + (x A) B, where A B has so low a rank that this pays in the gradient, which
/// then needs no product of the size of W.
Tensor apply_low_rank_apart(const Tensor& product, const Uses& /*uses*/) {
  const Tensor& rows = product->operands[0];
  const Tensor& matrices = product->operands[1];
  const Tensor& index = product->operands[2];
  if (!matrices.is(op::add) || product->get("transposed") != 0) return {};
  const Tensor& whole = matrices->operands[0];
  const Tensor& change = matrices->operands[1];
  if (!change.is(op::matmul) || change->get("transpose_a") != 0 ||
      change->get("transpose_b") != 0 || change.shape() != whole.shape() ||
      !whole.shape().count().is_static()) {
    return {};
  }
  const Tensor& down = change->operands[0];
  const Tensor& up = change->operands[1];
  if (4 * (down.shape().count().value() + up.shape().count().value()) >
      whole.shape().count().value()) {
    return {};
  }
  return segment_matmul(rows, whole, index) +
         segment_matmul(segment_matmul(rows, down, index), up, index);
}

}  // namespace

const Rules& early_projections() {
  static const Rules rules{{"project before gathering", &op::segment_matmul, project_before_gather},
                           {"apply a low rank apart", &op::segment_matmul, apply_low_rank_apart}};
  return rules;
}

}  // namespace deepwell
