#include "deepwell/runtime/row_form.h"

#include <algorithm>

#include "deepwell/graph/ops.h"

namespace deepwell {
namespace {

/// A sum with no more elements than this is small enough for each task to have a copy.
constexpr std::int64_t kMaxCopiedSum = 32768;

bool is_light(const Node& node, const Extent& rows, std::int64_t limit) {
  if (node.primitive->multiplications == nullptr) return true;
  if (node.primitive == &op::matmul && node.type.shape.rank() > 2) limit = kMaxFusedMultiplications;
  const auto per_row = node.primitive->multiplications(node).divided_by(rows);
  return per_row && per_row->is_static() && per_row->value() <= limit;
}

/// Whether the index says something about the input's structure, and so is at hand from the start.
bool is_structural(const Tensor& index) {
  bool meets_numbers = false;
  topological_order({&index, 1}, [&](const Tensor& tensor) {
    meets_numbers |= is_floating(tensor.dtype());
    return meets_numbers;
  });
  return !meets_numbers;
}

RowForm sum_form(const Tensor& total, std::int64_t limit) {
  std::optional<int> index;
  if (total.is(op::scatter_add)) index = 1;
  if (total.is(op::segment_outer) && total->operands.size() == 3) index = 0;
  const bool sums_all = (total.is(op::sum) && total->axis() == 0) ||
                        (total.is(op::matmul) && total.rank() == 2 &&
                         total->get("transpose_a") != 0 && total->get("transpose_b") == 0);
  if (!index && !sums_all) return {};

  const Extent& rows = total->operands[0].extent(0);
  if (!is_light(total.node(), rows, limit)) return {};
  if (is_fixed(total)) {
    return total.shape().count().value() <= kMaxCopiedSum ? RowForm{rows, true} : RowForm{};
  }
  return index && is_structural(total->operands[*index]) ? RowForm{rows, true, index} : RowForm{};
}

}  // namespace

bool RowForm::reads_by_row(const Node& node, int operand) const {
  return rows && (sums || node.primitive->reads(node, operand) == Reads::own_row);
}

RowForm row_form(const Tensor& tensor, std::int64_t fused_multiplications) {
  if (tensor.rank() == 0) return {};
  const auto reads = tensor->primitive->reads;
  bool has_rows = reads != nullptr;
  for (int operand = 0; has_rows && operand < std::ssize(tensor->operands); ++operand) {
    has_rows = reads(tensor.node(), operand) != Reads::across;
  }
  if (!has_rows) return sum_form(tensor, fused_multiplications);
  return is_light(tensor.node(), tensor.extent(0), fused_multiplications)
             ? RowForm{tensor.extent(0)}
             : RowForm{};
}

}  // namespace deepwell
