#pragma once

#include "deepwell/graph/tensor.h"

namespace deepwell {

/// The gradients of the sum of `y` by each of `xs`, which may be any floating-point nodes.
/// A gradient has the type of its x, weakness included, and can be differentiated in turn.
Tensors grad(const Tensor& y, const Tensors& xs);
Tensor grad(const Tensor& y, const Tensor& x);

}  // namespace deepwell
