#include "deepwell/runtime/lowering.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "deepwell/graph/ops.h"
#include "deepwell/graph/rewrite.h"
#include "deepwell/graph/scalar_function.h"
#include "deepwell/graph/tables.h"

namespace deepwell {
namespace {

/// Rows longer than this would not fit a tile in the cache.
constexpr std::int64_t kLongRow = 4096;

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

/// Each user gets a broadcast of its own, which is then fused with it and never stored.
Tensor expand_operands(const Tensor& result, Tensors operands) {
  const auto fits = [&](const Tensor& operand) {
    return operand.shape() == result.shape() || (operands.size() == 2 && is_scalar(operand));
  };
  const bool flatten = has_long_rows(result.shape()) && std::ranges::all_of(operands, fits);
  for (Tensor& operand : operands) {
    if (!fits(operand)) operand = broadcast(operand, result.shape());
    if (flatten) operand = reshape(operand, {operand.shape().count()});
  }
  return reshape(with_operands(result, std::move(operands)), result.shape());
}

bool has_memory_already(const Tensor& tensor) {
  return tensor.is(op::input) || tensor.is(op::constant) || tensor.is(op::variable);
}

}  // namespace

Tensors lower(const Tensors& results) {
  Rules rules{{"drop stop_gradient", &op::stop_gradient, first_operand},
              {"drop the mark of a curve", &op::curve, first_operand},
              {"drop sized_by", &op::sized_by, first_operand},
              {"compute halves in float32", nullptr, widen_halves}};
  rules.insert(rules.end(), simplifications().begin(), simplifications().end());

  // Equal nodes are merged no more after this. A function and its derivatives would share their
  // first steps, which would then have to be stored from one pass to the next.
  Tensors lowered = spell_out(rewrite(results, rules));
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
