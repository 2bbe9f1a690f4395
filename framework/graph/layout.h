#pragma once

#include "deepwell/graph/tensor.h"

// Operations that move elements without changing them.

namespace deepwell {

namespace op {
extern const Primitive reshape, transpose, broadcast, slice, concatenate;
}

Tensor reshape(const Tensor& x, const Shape& shape);

/// Adds a last axis of length 1.
Tensor column(const Tensor& x);

/// Axis i of the result is axis order[i] of x.
Tensor transpose(const Tensor& x, const Dims& order);

Tensor broadcast(const Tensor& x, const Shape& shape);

/// Positions begin ... end - 1 of an axis whose extent is static.
Tensor slice(const Tensor& x, int axis, std::int64_t begin, std::int64_t end);

/// Joins tensors along an axis whose extents are static.
Tensor concatenate(const Tensors& parts, int axis);

/// Adds zeros at both ends of an axis whose extent is static.
Tensor pad(const Tensor& x, int axis, std::int64_t before, std::int64_t after);

/// Primitive::reads for operations whose operands broadcast.
Reads broadcast_reads(const Node& node, int operand);
/// Primitive::reads for operations that work along the axis in their attribute "axis".
Reads along_axis_reads(const Node& node, int operand);

}  // namespace deepwell
