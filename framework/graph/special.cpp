#include "deepwell/graph/special.h"

#include <cmath>
#include <limits>
#include <numbers>

#include "deepwell/base/error.h"
#include "deepwell/graph/ops.h"

namespace deepwell {
namespace {

TensorType infer_floating(const Node& node) {
  const TensorType& type = node.operands[0].type();
  if (!is_floating(type.scalar.dtype)) throw Error("{} is not floating-point", type);
  return {type.scalar, broadcast_shapes(type.shape, node.operands.back().shape())};
}

/// By repeated squaring.
Tensor whole_power(const Tensor& base, std::int64_t exponent) {
  if (exponent < 0) return 1 / whole_power(base, -exponent);
  if (exponent <= 1) return exponent == 0 ? full(base.type(), 1) : base;
  const Tensor even = square(whole_power(base, exponent / 2));
  return exponent % 2 == 0 ? even : even * base;
}

}  // namespace

constexpr Primitive op::erf{.name = "erf",
                            .infer = infer_floating,
                            .pullback =
                                [](const Tensor& y, const Tensor& gradient, int) {
                                  return gradient * (2 * std::numbers::inv_sqrtpi) *
                                         deepwell::exp(-square(y->operands[0]));
                                },
                            .reads = broadcast_reads,
                            .elementwise = true};

constexpr Primitive op::atan{
    .name = "atan",
    .infer = infer_floating,
    .pullback = [](const Tensor& y, const Tensor& gradient,
                   int) { return gradient / (1 + square(y->operands[0])); },
    .reads = broadcast_reads,
    .elementwise = true};

constexpr Primitive op::fmod{
    .name = "fmod",
    .infer = infer_floating,
    .pullback =
        [](const Tensor& y, const Tensor& gradient, int operand) {
          return operand == 0 ? gradient : gradient * (y - y->operands[0]) / y->operands[1];
        },
    .reads = broadcast_reads,
    .elementwise = true};

Tensor fmod(const Tensor& a, const Tensor& b) {
  const Shape shape = broadcast_shapes(a.shape(), b.shape());
  return apply(op::fmod, {broadcast(a, shape), broadcast(b, shape)});
}

Tensor erf(const Tensor& x) { return apply(op::erf, {x}); }
Tensor atan(const Tensor& x) { return apply(op::atan, {x}); }

Tensor log1p(const Tensor& x) {
  const Tensor rounded = 1 + x;
  const Tensor correction = stop_gradient((x - (rounded - 1)) / rounded);
  return log(rounded) + select(abs(x) < 0.5, correction, 0);
}

Tensor expm1(const Tensor& x) {
  const Tensor is_small = abs(x) < 1;
  const Tensor half = tanh(select(is_small, 0.5 * x, 0));
  return select(is_small, 2 * half / (1 - half), exp(x) - 1);
}

Tensor pow(const Tensor& base, const Tensor& exponent) {
  constexpr double kLargestUnrolled = 64;
  const std::optional<double> number = constant_value(exponent);
  const bool is_whole = number && *number == std::floor(*number);
  if (is_whole && std::abs(*number) <= kLargestUnrolled &&
      (*number >= 0 || is_floating(base.dtype()))) {
    return broadcast(whole_power(base, std::llround(*number)),
                     broadcast_shapes(base.shape(), exponent.shape()));
  }
  if (!is_floating(base.dtype())) {
    throw Error("a power of integers needs a constant exponent from 0 to {}", kLargestUnrolled);
  }
  using Limits = std::numeric_limits<double>;
  const Tensor is_zero = equal(base, 0);
  const Tensor magnitude = exp(exponent * log(select(is_zero, 1, abs(base))));
  const Tensor parity = exponent - 2 * floor(0.5 * exponent);
  const Tensor of_negative = select(equal(parity, 0), magnitude,
                                    select(equal(parity, 1), -magnitude, Limits::quiet_NaN()));
  const Tensor of_zero =
      select(exponent < 0, Limits::infinity(), select(exponent > 0, 0, magnitude));
  return select(is_zero, of_zero, select(base < 0, of_negative, magnitude));
}

}  // namespace deepwell
