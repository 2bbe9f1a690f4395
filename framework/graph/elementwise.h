#pragma once

#include "deepwell/graph/tensor.h"

// Element-wise operations. Operands broadcast as in NumPy and meet in the type that promote()
// gives.

namespace deepwell {

namespace op {
extern const Primitive add, subtract, multiply, divide, negate;
extern const Primitive exp, log, sqrt, tanh, sin, cos, floor;
extern const Primitive less, equal, select, cast, stop_gradient;
}  // namespace op

/// An explicit conversion. Given a DType, the result is strong.
Tensor cast(const Tensor& x, ScalarType type);

/// The operands, each cast to the type in which they all meet.
Tensors promoted(Tensors operands);

Tensor operator+(const Tensor& a, const Tensor& b);
Tensor operator-(const Tensor& a, const Tensor& b);
Tensor operator*(const Tensor& a, const Tensor& b);
/// True division: integers give a weak float64, as they do in the functions below.
Tensor operator/(const Tensor& a, const Tensor& b);
Tensor operator-(const Tensor& x);

Tensor exp(const Tensor& x);
Tensor log(const Tensor& x);
Tensor sqrt(const Tensor& x);
Tensor tanh(const Tensor& x);
Tensor sin(const Tensor& x);
Tensor cos(const Tensor& x);
Tensor floor(const Tensor& x);

Tensor operator<(const Tensor& a, const Tensor& b);
inline Tensor operator>(const Tensor& a, const Tensor& b) { return b < a; }
Tensor equal(const Tensor& a, const Tensor& b);

/// Both branches are computed and differentiated, so guard the input of sqrt, log and division
/// with it: guarding their output leaves NaN in the gradient.
Tensor select(const Tensor& condition, const Tensor& if_true, const Tensor& if_false);

Tensor stop_gradient(const Tensor& x);

inline Tensor square(const Tensor& x) { return x * x; }
Tensor abs(const Tensor& x);
/// NaN in either operand gives NaN.
Tensor maximum(const Tensor& a, const Tensor& b);
Tensor minimum(const Tensor& a, const Tensor& b);
Tensor clamp(const Tensor& x, const Tensor& low, const Tensor& high);

}  // namespace deepwell
