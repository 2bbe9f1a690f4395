#pragma once

#include <functional>
#include <string_view>

#include "deepwell/base/options.h"
#include "deepwell/graph/tensor.h"

namespace deepwell {

using Activation = std::function<Tensor(const Tensor&)>;

/// Takes the names that declare_activation() lists, in either case. Empty for any other.
Activation find_activation(std::string_view name);

/// Declares the option activation_function.
void declare_activation(Options& options, std::string& name);

/// 1 up to `start`, 0 from `end` on, and twice differentiable throughout.
Tensor smooth_step_down(const Tensor& rows, double start, double end);

Tensor sigmoid(const Tensor& rows);
Tensor softplus(const Tensor& rows);
Tensor silu(const Tensor& rows);
/// In its approximation by tanh.
Tensor gelu(const Tensor& rows);

}  // namespace deepwell
