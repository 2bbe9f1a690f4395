#pragma once

#include <functional>
#include <string_view>

#include "deepwell/graph/tensor.h"

namespace deepwell {

using Activation = std::function<Tensor(const Tensor&)>;

/// tanh, relu, relu6, softplus, sigmoid, silu, silut, silut:THRESHOLD, gelu, gelu_tf, linear or
/// none, in either case. Empty for any other name.
Activation find_activation(std::string_view name);

Tensor sigmoid(const Tensor& x);
Tensor softplus(const Tensor& x);
Tensor silu(const Tensor& x);
/// In its approximation by tanh.
Tensor gelu(const Tensor& x);

}  // namespace deepwell
