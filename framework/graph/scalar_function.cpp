#include "deepwell/graph/scalar_function.h"

#include <algorithm>
#include <utility>

#include "deepwell/base/error.h"
#include "deepwell/graph/ops.h"
#include "deepwell/graph/rewrite.h"

namespace deepwell {
namespace {

/// Weak, so that the formula's literals keep all their digits until it meets an x.
constexpr ScalarType kFormulaType{DType::float64, /*weak=*/true};

/// The formula with x in the place of its argument, and in the precision of x.
Tensor substitute(const Tensor& formula, const Tensor& x) {
  const ScalarType type = x.type().scalar;
  const auto rebuild = [&](const Tensor& node, Tensors operands) {
    if (node.is(op::argument)) return x;
    if (is_floating(node.dtype()) && node.is(op::constant)) {
      return constant(stored_array(node).converted(type.dtype), type.weak);
    }
    if (is_floating(node.dtype()) && node.is(op::cast)) return cast(operands[0], type);
    return with_operands(node, std::move(operands));
  };
  return broadcast(transform({formula}, rebuild)[0], x.shape());
}

Tensor derivative(const Tensor& formula) {
  const Tensor argument = apply(op::argument, {});
  return grad(substitute(formula, argument), argument);
}

}  // namespace

constexpr Primitive op::argument{"argument",
                                 [](const Node&) { return TensorType{kFormulaType, {}}; }};

constexpr Primitive op::scalar_function{
    .name = "scalar_function",
    .infer =
        [](const Node& node) {
          const TensorType& x = node.operands[0].type();
          const Tensor& formula = node.operands[1];
          if (!is_floating(x.scalar.dtype) || !is_floating(formula.dtype()) || formula.rank() > 0) {
            throw Error("{} is not a function of the elements of {}", formula.type(), x);
          }
          return x;
        },
    .pullback =
        [](const Tensor& y, const Tensor& gradient, int operand) {
          if (operand > 0) return Tensor();
          return gradient *
                 apply(op::scalar_function, {y->operands[0], derivative(y->operands[1])});
        }};

Tensor map_elements(const Tensor& x, FunctionRef<Tensor(const Tensor&)> function) {
  const Tensor formula = spell_out({function(apply(op::argument, {}))})[0];
  for (const Tensor& node : topological_order({&formula, 1})) {
    if (node.is(op::argument) || node.is(op::constant) || node->primitive->elementwise) continue;
    throw Error("a function of one number cannot hold {}", node);
  }
  return apply(op::scalar_function, {is_floating(x.dtype()) ? x : cast(x, kFormulaType), formula});
}

Tensors spell_out(const Tensors& roots) {
  return transform(roots, [](const Tensor& tensor, Tensors operands) {
    if (tensor.is(op::scalar_function)) return substitute(operands[1], operands[0]);
    return with_operands(tensor, std::move(operands));
  });
}

}  // namespace deepwell
