#pragma once

#include "deepwell/graph/tensor.h"

namespace deepwell {

/// Simplifies a graph and brings it into the form that back ends implement:
/// - scalar functions are spelt out;
/// - arithmetic on float16 and bfloat16 is done in float32;
/// - operands of element-wise operations have the shape of the result, or, in operations with two
///   operands, one element;
/// - each result has memory of its own, shared with no input or other result.
Tensors lower(const Tensors& results);

/// Whether the node only gives a new type to its operand's memory.
bool is_alias(const Tensor& tensor);

/// The node whose memory holds the tensor.
const Tensor& owner(const Tensor& tensor);

}  // namespace deepwell
