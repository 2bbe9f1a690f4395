#include "deepwell/runtime/lowering.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "deepwell/graph/ops.h"
#include "deepwell/graph/rewrite.h"
#include "deepwell/graph/scalar_function.h"
#include "deepwell/graph/tables.h"
#include "deepwell/runtime/row_form.h"

namespace deepwell {
namespace {

/// Rows longer than this would not fit a tile in the cache.
constexpr std::int64_t kLongRow = 4096;

/// A shorter last axis is not worth a loop of its own.
constexpr std::int64_t kShortestLine = 16;

Tensor first_operand(const Tensor& marker, const Uses& /*uses*/) { return marker->operands[0]; }

Tensor widen_halves(const Tensor& result, const Uses& /*uses*/) {
  for (const Primitive* mover : {&op::cast, &op::select, &op::reshape, &op::transpose,
                                 &op::broadcast, &op::slice, &op::concatenate, &op::gather}) {
    if (result.is(*mover)) return {};
  }
  Tensors operands = result->operands;
  for (Tensor& operand : operands) {
    if (is_half(operand.dtype())) operand = cast(operand, DType::float32);
  }
  return cast(with_operands(result, operands), result.type().scalar);
}

bool is_scalar(const Tensor& tensor) { return tensor.shape().count() == 1; }

bool has_long_rows(const Shape& shape) {
  if (shape.rank() < 2) return false;
  const Extent row = shape.part(1, shape.rank()).count();
  return row.is_static() && row.value() > kLongRow;
}

/// Whether arithmetic can repeat the operand along the result's last axis, or along all others.
bool is_line_of(const Tensor& operand, const Tensor& result) {
  const bool is_arithmetic = result.is(op::add) || result.is(op::subtract) ||
                             result.is(op::multiply) || result.is(op::divide);
  if (!is_arithmetic || result.rank() < 2 || operand.rank() == 0) return false;
  const Extent& length = result.extent(-1);
  if (!length.is_static() || length.value() < kShortestLine) return false;
  return operand.shape() == result.shape().with(-1, 1) ||
         (operand.extent(-1) == length && operand.shape().count() == length);
}

/// Each user gets a broadcast of its own, which is then fused with it and never stored.
Tensor expand_operands(const Tensor& result, Tensors operands) {
  const auto is_whole = [&](const Tensor& operand) { return operand.shape() == result.shape(); };
  const bool flatten =
      has_long_rows(result.shape()) && std::ranges::all_of(operands, [&](const Tensor& operand) {
        return is_whole(operand) || is_scalar(operand);
      });
  for (std::size_t index = result.is(op::select) ? 1 : 0; index < operands.size(); ++index) {
    Tensor& operand = operands[index];
    if (is_whole(operand)) continue;
    const std::size_t last = operands.size() - 1;
    const bool has_whole_partner = last > 0 && is_whole(operands[index == last ? last - 1 : last]);
    if (has_whole_partner && (is_scalar(operand) || is_line_of(operand, result))) continue;
    operand = broadcast(operand, result.shape());
  }
  if (result.is(op::select)) operands[0] = broadcast(operands[0], result.shape());
  if (flatten) {
    for (Tensor& operand : operands) operand = reshape(operand, {operand.shape().count()});
  }
  return reshape(with_operands(result, std::move(operands)), result.shape());
}

/// Two sums of outer products over one index are one: the gradient of a large weight that serves
/// both the energy and the forces is then written once. Sums that can join a stage stay apart, so
/// that the rows of the first need not wait for those of the second.
Tensor merge_outer_products(const Tensor& total, const Uses& uses,
                            std::int64_t fused_multiplications) {
  const Tensor& left = total->operands[0];
  const Tensor& right = total->operands[1];
  if (!left.is(op::segment_outer) || !right.is(op::segment_outer)) return {};
  if (!uses.once(left) || !uses.once(right) || left.type() != right.type()) return {};
  if (left->operands[0].id() != right->operands[0].id() ||
      row_form(right, fused_multiplications).sums)
    return {};
  Tensors operands = left->operands;
  operands.insert(operands.end(), right->operands.begin() + 1, right->operands.end());
  return with_operands(left, operands);
}

}  // namespace

bool has_memory_already(const Tensor& tensor) {
  return tensor.is(op::input) || tensor.is(op::constant) || tensor.is(op::variable);
}

Tensors lower(const Tensors& results, std::int64_t fused_multiplications) {
  const auto merge = [=](const Tensor& total, const Uses& uses) {
    return merge_outer_products(total, uses, fused_multiplications);
  };
  Rules rules{{"drop stop_gradient", &op::stop_gradient, first_operand},
              {"drop the mark of a curve", &op::curve, first_operand},
              {"drop sized_by", &op::sized_by, first_operand},
              {"merge outer products", &op::add, merge},
              {"compute halves in float32", nullptr, widen_halves}};
  rules.insert(rules.end(), simplifications().begin(), simplifications().end());

  Tensors lowered = rewrite(spell_out(rewrite(results, rules)), simplifications());
  lowered = transform(lowered, [](const Tensor& tensor, Tensors operands) {
    if (tensor->primitive->elementwise) return expand_operands(tensor, std::move(operands));
    return with_operands(tensor, std::move(operands));
  });

  std::unordered_set<const Node*> taken;
  for (Tensor& result : lowered) {
    if (has_memory_already(owner(result)) || !taken.insert(owner(result).id()).second) {
      result = apply(op::broadcast, {result}, {{"shape", result.shape()}});  // A copy.
    }
  }
  return lowered;
}

bool is_alias(const Tensor& tensor) {
  return tensor.is(op::reshape) ||
         (tensor.is(op::cast) && tensor.dtype() == tensor->operands[0].dtype());
}

const Tensor& owner(const Tensor& tensor) {
  const Tensor* current = &tensor;
  while (is_alias(*current)) current = &current->node().operands[0];
  return *current;
}

}  // namespace deepwell
