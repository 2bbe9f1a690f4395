#pragma once

#include "deepwell/graph/tensor.h"

namespace deepwell {

namespace op {
/// Its first operand. The second is never computed, and only tells a Program its extents.
extern const Primitive sized_by;
}  // namespace op

/// Primitive::pullback for operations that pass their first operand on.
Tensor pull_back_first(const Tensor& result, const Tensor& gradient, int operand);

/// The gradients of the sum of `y` by each of `xs`, which may be any floating-point nodes.
/// A gradient has the type of its x, weakness included, and can be differentiated in turn.
Tensors grad(const Tensor& y, const Tensors& xs);
Tensor grad(const Tensor& y, const Tensor& x);

}  // namespace deepwell
