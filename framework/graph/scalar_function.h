#pragma once

#include "deepwell/base/function_ref.h"
#include "deepwell/graph/tensor.h"

// Differentiating a chain of element-wise operations keeps every link of it for the backward pass.
// As one node, a function of one number has a derivative that is again such a node, and all that
// has to be kept is the argument.

namespace deepwell {

namespace op {
/// The operands are x and the formula: a graph of scalars, in which `argument` stands for x.
extern const Primitive scalar_function, argument;
}  // namespace op

/// function(x), for a function that is made of element-wise operations and literals.
Tensor map_elements(const Tensor& x, FunctionRef<Tensor(const Tensor&)> function);

/// The same graph, with plain operations in the place of each scalar function.
Tensors spell_out(const Tensors& roots);

}  // namespace deepwell
