#pragma once

#include "deepwell/graph/tensor.h"

// Element-wise functions of floating-point numbers that no potential needs, and other networks do.

namespace deepwell {

namespace op {
extern const Primitive erf, atan, fmod;
}

Tensor erf(const Tensor& x);
Tensor atan(const Tensor& x);

/// The exact remainder, with the sign of `a`. Both have one dtype.
Tensor fmod(const Tensor& a, const Tensor& b);

/// log(1 + x) and exp(x) - 1, with all their digits near 0.
Tensor log1p(const Tensor& x);
Tensor expm1(const Tensor& x);

/// A negative base needs a whole exponent. Integers need one that is a constant.
Tensor pow(const Tensor& base, const Tensor& exponent);

}  // namespace deepwell
