#include "deepwell/graph/elementwise.h"

#include <cmath>
#include <utility>

#include "deepwell/base/error.h"
#include "deepwell/graph/layout.h"
#include "deepwell/graph/leaves.h"
#include "deepwell/graph/reductions.h"

namespace deepwell {
namespace {

Shape joint_shape(const Node& node) {
  Shape shape;
  for (const Tensor& operand : node.operands) shape = broadcast_shapes(shape, operand.shape());
  return shape;
}

/// The type of the operands from `first` on, which must agree.
ScalarType shared_type(const Node& node, std::size_t first = 0) {
  const ScalarType type = node.operands.at(first).type().scalar;
  if (node.operands.back().dtype() != type.dtype) {
    throw Error("operands of {} and {} need a cast", type, node.operands.back().dtype());
  }
  return type;
}

TensorType infer_arithmetic(const Node& node) {
  if (shared_type(node).dtype == DType::boolean) throw Error("bool is not a number; cast it first");
  return {shared_type(node), joint_shape(node)};
}

TensorType infer_comparison(const Node& node) {
  shared_type(node);
  return {DType::boolean, joint_shape(node)};
}

/// The gradient by one operand, in the shape of the result.
using Slope = Tensor (*)(const Tensor& result, const Tensor& gradient, int operand);

template <Slope slope>
Tensor pull_back_broadcast(const Tensor& result, const Tensor& gradient, int operand) {
  return sum_to(slope(result, gradient, operand), result->operands[operand].shape());
}

constexpr Primitive pointwise(std::string_view name, TensorType (*infer)(const Node&),
                              Slope pullback = nullptr) {
  return {.name = name,
          .infer = infer,
          .pullback = pullback,
          .reads = broadcast_reads,
          .elementwise = true};
}

Tensor floating(const Tensor& x) {
  return is_floating(x.dtype()) ? x : cast(x, {DType::float64, true});
}

const Tensor& argument(const Tensor& result) { return result->operands[0]; }

Tensor add_slope(const Tensor&, const Tensor& gradient, int) { return gradient; }

Tensor subtract_slope(const Tensor&, const Tensor& gradient, int operand) {
  return operand == 0 ? gradient : -gradient;
}

Tensor multiply_slope(const Tensor& product, const Tensor& gradient, int operand) {
  return gradient * product->operands[1 - operand];
}

Tensor divide_slope(const Tensor& quotient, const Tensor& gradient, int operand) {
  const Tensor scaled = gradient / quotient->operands[1];
  return operand == 0 ? scaled : -(scaled * quotient);
}

Tensor select_slope(const Tensor& chosen, const Tensor& gradient, int operand) {
  const Tensor& condition = argument(chosen);
  return operand == 1 ? select(condition, gradient, 0) : select(condition, 0, gradient);
}

/// `chosen`, except where `candidate` is NaN, which loses every comparison.
Tensor keeping_nan(const Tensor& candidate, const Tensor& chosen) {
  const std::optional<double> number = constant_value(candidate);
  if (number && !std::isnan(*number)) return chosen;
  return select(equal(candidate, candidate), chosen, candidate);
}

}  // namespace

// clang-format off
constexpr Primitive op::add = pointwise("add", infer_arithmetic, pull_back_broadcast<add_slope>);
constexpr Primitive op::subtract = pointwise("subtract", infer_arithmetic, pull_back_broadcast<subtract_slope>);
constexpr Primitive op::multiply = pointwise("multiply", infer_arithmetic, pull_back_broadcast<multiply_slope>);
constexpr Primitive op::divide = pointwise("divide", infer_arithmetic, pull_back_broadcast<divide_slope>);

constexpr Primitive op::negate = pointwise("negate", infer_arithmetic,
    [](const Tensor&, const Tensor& gradient, int) { return -gradient; });
constexpr Primitive op::exp = pointwise("exp", infer_arithmetic,
    [](const Tensor& y, const Tensor& gradient, int) { return gradient * y; });
constexpr Primitive op::log = pointwise("log", infer_arithmetic,
    [](const Tensor& y, const Tensor& gradient, int) { return gradient / argument(y); });
constexpr Primitive op::sqrt = pointwise("sqrt", infer_arithmetic,
    [](const Tensor& y, const Tensor& gradient, int) { return gradient / (2 * y); });
constexpr Primitive op::tanh = pointwise("tanh", infer_arithmetic,
    [](const Tensor& y, const Tensor& gradient, int) { return gradient * (1 - y * y); });
constexpr Primitive op::sin = pointwise("sin", infer_arithmetic,
    [](const Tensor& y, const Tensor& gradient, int) { return gradient * deepwell::cos(argument(y)); });
constexpr Primitive op::cos = pointwise("cos", infer_arithmetic,
    [](const Tensor& y, const Tensor& gradient, int) { return -gradient * deepwell::sin(argument(y)); });
// clang-format on

constexpr Primitive op::floor = pointwise("floor", infer_arithmetic);
constexpr Primitive op::less = pointwise("less", infer_comparison);
constexpr Primitive op::equal = pointwise("equal", infer_comparison);

constexpr Primitive op::select = pointwise(
    "select",
    [](const Node& node) -> TensorType {
      const DType condition = node.operands[0].dtype();
      if (condition != DType::boolean) throw Error("the condition is {}, not bool", condition);
      return {shared_type(node, 1), joint_shape(node)};
    },
    pull_back_broadcast<select_slope>);

constexpr Primitive op::cast = pointwise(
    "cast",
    [](const Node& node) -> TensorType {
      return {node.get<ScalarType>("type"), node.operands[0].shape()};
    },
    [](const Tensor& y, const Tensor& gradient, int) {
      return deepwell::cast(gradient, argument(y).type().scalar);
    });

constexpr Primitive op::stop_gradient =
    pointwise("stop_gradient", [](const Node& node) { return node.operands[0].type(); });

Tensor cast(const Tensor& x, ScalarType type) {
  if (x.type().scalar == type) return x;
  return apply(op::cast, {x}, {{"type", type}});
}

Tensors promoted(Tensors operands) {
  ScalarType type = DType::boolean;
  for (const Tensor& operand : operands) type = promote(type, operand.type().scalar);
  for (Tensor& operand : operands) operand = cast(operand, type);
  return operands;
}

Tensor operator+(const Tensor& a, const Tensor& b) { return apply(op::add, promoted({a, b})); }
Tensor operator-(const Tensor& a, const Tensor& b) { return apply(op::subtract, promoted({a, b})); }
Tensor operator*(const Tensor& a, const Tensor& b) { return apply(op::multiply, promoted({a, b})); }
Tensor operator-(const Tensor& x) { return apply(op::negate, {x}); }

Tensor operator/(const Tensor& a, const Tensor& b) {
  const Tensors both = promoted({a, b});
  return apply(op::divide, {floating(both[0]), floating(both[1])});
}

Tensor exp(const Tensor& x) { return apply(op::exp, {floating(x)}); }
Tensor log(const Tensor& x) { return apply(op::log, {floating(x)}); }
Tensor sqrt(const Tensor& x) { return apply(op::sqrt, {floating(x)}); }
Tensor tanh(const Tensor& x) { return apply(op::tanh, {floating(x)}); }
Tensor sin(const Tensor& x) { return apply(op::sin, {floating(x)}); }
Tensor cos(const Tensor& x) { return apply(op::cos, {floating(x)}); }
Tensor floor(const Tensor& x) { return is_floating(x.dtype()) ? apply(op::floor, {x}) : x; }

Tensor operator<(const Tensor& a, const Tensor& b) { return apply(op::less, promoted({a, b})); }
Tensor equal(const Tensor& a, const Tensor& b) { return apply(op::equal, promoted({a, b})); }

Tensor select(const Tensor& condition, const Tensor& if_true, const Tensor& if_false) {
  const Tensors branches = promoted({if_true, if_false});
  return apply(op::select, {condition, branches[0], branches[1]});
}

Tensor stop_gradient(const Tensor& x) { return apply(op::stop_gradient, {x}); }

Tensor abs(const Tensor& x) { return select(x < 0, -x, x); }
Tensor maximum(const Tensor& a, const Tensor& b) { return keeping_nan(b, select(a < b, b, a)); }
Tensor minimum(const Tensor& a, const Tensor& b) { return keeping_nan(b, select(b < a, b, a)); }

Tensor clamp(const Tensor& x, const Tensor& low, const Tensor& high) {
  return minimum(maximum(x, low), high);
}

}  // namespace deepwell
