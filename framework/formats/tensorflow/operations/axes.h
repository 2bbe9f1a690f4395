#pragma once

#include "deepwell/tensorflow/operations.h"

// What several families of mappings are made of. Unlike our primitives, these work along any axis,
// and whether or not its length is known.

namespace deepwell::tensorflow {

void check_one_dtype(const Tensors& tensors);

/// A number in 0 ... rank - 1. A negative one counts from the end.
int axis_among(std::int64_t axis, int rank);

/// The scalars of a short list.
Tensors elements(const Tensor& list);
/// The scalar's value, if it is known.
std::optional<std::int64_t> known_integer(Operation& op, const Tensor& scalar);

/// `shape`, with `axes` in the place of one of its own.
Shape spliced(const Shape& shape, int axis, const Shape& axes);
Tensor with_new_axis(const Tensor& x, int axis);
Tensor without_axis(const Tensor& x, int axis);
/// 0, 1, ... along one axis of `shape`, with length 1 on the others.
Tensor positions_along(const Shape& shape, int axis);

/// The positions in `index`, whose axes take the place of this one.
Tensor take(const Tensor& x, int axis, const Tensor& index);
/// `count` positions, from the scalar `begin` on.
Tensor window(Operation& op, const Tensor& x, int axis, const Tensor& begin, const Extent& count);
Tensor reversed(const Tensor& x, int axis);
Tensor joined(Operation& op, const Tensors& parts, int axis);

/// The sums up to and with each position of a static axis.
Tensor running_sums(const Tensor& x, int axis);

/// It reverses the order of any numbers, the lowest integer included, and undoes itself.
Tensor flipped(const Tensor& x);
Tensor both(const Tensor& a, const Tensor& b);
Tensor either(const Tensor& a, const Tensor& b);
Tensor negated(const Tensor& condition);
/// Of integers, rounded down, or towards zero.
Tensor floor_quotient(const Tensor& a, const Tensor& b);
Tensor truncated_quotient(const Tensor& a, const Tensor& b);

}  // namespace deepwell::tensorflow
