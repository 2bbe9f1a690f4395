#pragma once

#include "deepwell/graph/tensor.h"

namespace deepwell {

/// Simplifies a graph and brings it into the form that back ends implement:
/// - scalar functions are spelt out;
/// - arithmetic on float16 and bfloat16 is done in float32;
/// - operands of element-wise operations have the shape of the result, except that one of a pair
///   (or of the branches of `select`) may be one element. In arithmetic, it may also be the last
///   axis alone, or all but that;
/// - each result has memory of its own, shared with no input or other result.
Tensors lower(const Tensors& results, std::int64_t fused_multiplications);

/// Whether it is an input, a constant or a variable.
bool has_memory_already(const Tensor& tensor);

/// Whether the node only gives a new type to its operand's memory.
bool is_alias(const Tensor& tensor);

/// The node whose memory holds the tensor.
const Tensor& owner(const Tensor& tensor);

}  // namespace deepwell
