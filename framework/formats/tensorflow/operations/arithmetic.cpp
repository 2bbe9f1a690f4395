#include <limits>
#include <numbers>

#include "deepwell/graph/special.h"
#include "deepwell/tensorflow/operations/axes.h"
#include "deepwell/tensorflow/operations/families.h"

// Element-wise operations. Where a function has a kink, its slope there is TensorFlow's.

namespace deepwell::tensorflow {
namespace {

using X = const Tensor&;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Tensor at_most(X a, X b) { return either(a < b, equal(a, b)); }
Tensor sign_of(X x) { return select(x > 0, 1, select(x < 0, -1, stop_gradient(x))); }
Tensor rectified(X x) { return select(at_most(x, 0), 0, x); }
Tensor exponential_unit(X x) { return select(x < 0, expm1(minimum(x, 0)), x); }
Tensor arcsine(X x) { return 2 * atan(x / (1 + sqrt((1 - x) * (1 + x)))); }

/// With all its digits in the lower tail too, since a logarithm may follow.
Tensor logistic(X x) {
  const Tensor small = exp(-abs(x));
  return select(x < 0, small, 1) / (1 + small);
}

Tensor nearest_even(X x) {
  if (!is_floating(x.dtype())) return x;
  const Tensor below = floor(x);
  const Tensor is_odd = below > 2 * floor(0.5 * below);
  return select(either(x - below > 0.5, both(equal(x - below, 0.5), is_odd)), below + 1, below);
}

Tensor angle_of(X y, X x) {
  const Tensor turn = select(y < 0, -std::numbers::pi, std::numbers::pi);
  const Tensor is_steep = abs(y) > abs(x);
  const Tensor larger = select(is_steep, y, x);
  const Tensor angle = atan(select(is_steep, x, y) / select(equal(larger, 0), 1, larger));
  return select(is_steep, 0.5 * turn - angle, select(x < 0, turn + angle, angle));
}

Tensor floor_divide(X a, X b) {
  return is_floating(a.dtype()) ? floor(a / b) : floor_quotient(a, b);
}

Tensor truncate_divide(X a, X b) {
  return is_floating(a.dtype()) ? sign_of(a / b) * floor(abs(a / b)) : truncated_quotient(a, b);
}

Tensor truncated_remainder(X a, X b) {
  if (!is_floating(a.dtype())) return a - truncated_quotient(a, b) * b;
  return cast(fmod(cast(a, DType::float64), cast(b, DType::float64)), a.dtype());
}

Tensor floor_remainder(X a, X b) {
  const Tensor rest = truncated_remainder(a, b);
  return select(either(both(rest < 0, b > 0), both(rest > 0, b < 0)), rest + b, rest);
}

Tensor cross_product(X a, X b) {
  Operation::equate(a.shape(), b.shape());
  const int axis = axis_among(-1, a.rank());
  Operation::equate(Shape{a.extent(axis)}, Shape{3});
  const auto turned = [&](X x) {
    return take(x, axis, floor_remainder(iota(3) + 1, full({DType::int32, {}}, 3)));
  };
  return turned(a * turned(b) - turned(a) * b);
}

Tensor map_roll(Operation& op) {
  const Integers shifts = op.integers(1);
  const Integers axes = op.integers(2);
  if (shifts.size() != axes.size())
    throw Error("{} shifts for {} axes", shifts.size(), axes.size());
  Tensor x = op[0];
  for (std::size_t at = 0; at < axes.size(); ++at) {
    const int axis = axis_among(axes[at], x.rank());
    const Tensor length = maximum(cast(extent_value(x.extent(axis)), DType::int32), 1);
    x = take(x, axis, floor_remainder(iota(x.extent(axis)) - shifts[at], length));
  }
  return x;
}

/// x times `factor`, but zero where x is, whatever that would be.
Tensor unless_zero(X x, X factor) { return select(equal(x, 0), 0, x * factor); }

Tensor map_bias(Operation& op) {
  const Tensor& x = op[0];
  check_one_dtype(op.inputs(2));
  const bool is_second = op.node.get<std::string>("data_format", "NHWC") == "NCHW";
  const int axis = axis_among(is_second ? 1 : -1, x.rank());
  Operation::equate(op[1].shape(), Shape{x.extent(axis)});
  return x + reshape(op[1], positions_along(x.shape(), axis).shape());
}

Tensor map_select(Operation& op) {
  Tensor condition = op[0];
  check_one_dtype({op[1], op[2]});
  // The older operation takes a list of conditions for the rows.
  while (op.node.op == "Select" && condition.rank() < op[1].rank()) condition = column(condition);
  Operation::align(op[1].shape(), op[2].shape());
  Operation::align(condition.shape(), broadcast_shapes(op[1].shape(), op[2].shape()));
  return select(condition, op[1], op[2]);
}

Tensor map_sum(Operation& op) {
  Tensor total;
  for (X term : op.alike()) {
    Operation::equate(term.shape(), op[0].shape());
    total = total.defined() ? total + term : term;
  }
  return total;
}

void add_functions(Operations& operations) {
  const auto add = [&](std::string_view names, Tensor (*function)(X)) {
    operations.add(names, [function](Operation& op) {
      if (!is_floating(op[0].dtype())) throw Error("{} is not floating-point", op[0].type());
      // One of several steps would otherwise round a half more than once.
      const Tensor x = is_half(op[0].dtype()) ? cast(op[0], DType::float32) : op[0];
      return cast(function(x), op[0].dtype());
    });
  };
  add("Exp", exp);
  add("Expm1", expm1);
  add("Log", log);
  add("Log1p", log1p);
  add("Sqrt", sqrt);
  add("Rsqrt", [](X x) { return 1 / sqrt(x); });
  add("Reciprocal|Inv", [](X x) { return 1 / x; });
  add("Sin", sin);
  add("Cos", cos);
  add("Tan", [](X x) { return sin(x) / cos(x); });
  add("Asin", arcsine);
  add("Acos", [](X x) { return std::numbers::pi / 2 - arcsine(x); });
  add("Atan", atan);
  add("Sinh", [](X x) { return 0.5 * (expm1(x) - expm1(-x)); });
  add("Cosh", [](X x) { return 0.5 * (exp(x) + exp(-x)); });
  add("Tanh", tanh);
  add("Asinh", [](X x) {
    const Tensor size = log1p(abs(x) + square(x) / (1 + sqrt(1 + square(x))));
    return select(x < 0, -size, size);
  });
  add("Acosh", [](X x) { return log(x + sqrt((x - 1) * (x + 1))); });
  add("Atanh", [](X x) { return 0.5 * (log1p(x) - log1p(-x)); });
  add("Erf", erf);
  add("Erfc", [](X x) { return 1 - erf(x); });
  add("Sigmoid", logistic);
  add("Softplus", [](X x) { return select(x < 0, 0, x) + log1p(exp(-abs(x))); });
  add("Softsign", [](X x) { return x / (1 + abs(x)); });
  add("Elu", exponential_unit);
  add("Selu", [](X x) {
    constexpr double kScale = 1.0507009873554805;  // Klambauer et al., NeurIPS 2017.
    constexpr double kAlpha = 1.6732632423543772;
    return kScale * select(x < 0, kAlpha * exponential_unit(x), x);
  });
}

void add_unary(Operations& operations) {
  const auto add = [&](std::string_view names, Tensor (*function)(X)) {
    operations.add(names, [function](Operation& op) { return function(op[0]); });
  };
  add("Neg", [](X x) { return -x; });
  add("Abs", [](X x) { return x * sign_of(x); });
  add("Sign", sign_of);
  add("Square", square);
  add("Floor", floor);
  add("Ceil", [](X x) { return -floor(-x); });
  add("Round|Rint", nearest_even);
  add("Relu", rectified);
  add("Relu6", [](X x) { return select(at_most(6, x), 6, rectified(x)); });
  add("IsNan", [](X x) { return negated(equal(x, x)); });
  add("IsInf", [](X x) { return equal(abs(x), kInfinity); });
  add("IsFinite", [](X x) { return abs(x) < kInfinity; });
  add("LogicalNot", negated);
}

void add_binary(Operations& operations) {
  const auto add = [&](std::string_view names, Tensor (*function)(X, X)) {
    operations.add(names, [function](Operation& op) {
      check_one_dtype(op.inputs(2));
      Operation::align(op[0].shape(), op[1].shape());
      return function(op[0], op[1]);
    });
  };
  add("Add|AddV2", [](X a, X b) { return a + b; });
  add("Sub", [](X a, X b) { return a - b; });
  add("Mul", [](X a, X b) { return a * b; });
  add("RealDiv|Div",
      [](X a, X b) { return is_floating(a.dtype()) ? a / b : truncated_quotient(a, b); });
  add("DivNoNan", [](X a, X b) { return select(equal(b, 0), 0, a / select(equal(b, 0), 1, b)); });
  add("MulNoNan", [](X a, X b) { return unless_zero(b, a); });
  add("Xdivy", [](X a, X b) { return unless_zero(a, 1 / b); });
  add("Xlogy", [](X a, X b) { return unless_zero(a, log(b)); });
  add("Xlog1py", [](X a, X b) { return unless_zero(a, log1p(b)); });
  add("FloorDiv", floor_divide);
  add("TruncateDiv", truncate_divide);
  add("FloorMod", floor_remainder);
  add("Mod|TruncateMod", truncated_remainder);
  add("Cross", cross_product);
  add("Pow", pow);
  add("Atan2", angle_of);
  add("Maximum", maximum);
  add("Minimum", minimum);
  add("SquaredDifference", [](X a, X b) { return square(a - b); });
  add("Less", [](X a, X b) { return a < b; });
  add("Greater", [](X a, X b) { return a > b; });
  add("LessEqual", at_most);
  add("GreaterEqual", [](X a, X b) { return at_most(b, a); });
  add("Equal", equal);
  add("NotEqual", [](X a, X b) { return negated(equal(a, b)); });
  add("LogicalAnd", both);
  add("LogicalOr", either);
}

}  // namespace

void add_arithmetic(Operations& operations) {
  add_functions(operations);
  add_unary(operations);
  add_binary(operations);
  operations.add("BiasAdd|BiasAddV1", map_bias)
      .add("Select|SelectV2", map_select)
      .add("AddN|AccumulateNV2", map_sum)
      .add("Roll", map_roll)
      .add("ApproximateEqual",
           [](Operation& op) {
             check_one_dtype(op.inputs(2));
             Operation::equate(op[0].shape(), op[1].shape());
             return abs(op[0] - op[1]) < op.node.get("tolerance", double{1e-5F});
           })
      .add("LeakyRelu",
           [](Operation& op) {
             return select(op[0] > 0, op[0], op[0] * op.node.get("alpha", double{0.2F}));
           })
      .add("ClipByValue", [](Operation& op) {
        check_one_dtype(op.inputs(3));
        return maximum(minimum(op[0], op[2]), op[1]);
      });
}

}  // namespace deepwell::tensorflow
