#pragma once

#include "deepwell/graph/tensor.h"

namespace deepwell {

namespace op {
/// Both reduce one axis to length 1.
extern const Primitive sum, max;
}  // namespace op

/// Whether a reduced axis disappears, or stays with length 1 so that the result broadcasts.
enum class Axis : std::uint8_t { drop, keep };

/// Of all elements. Bools are counted.
Tensor sum(const Tensor& x);
Tensor sum(const Tensor& x, int axis, Axis reduced = Axis::drop);
Tensor mean(const Tensor& x);

/// NaN if any element is. Over no elements, the lowest value of the type.
Tensor max(const Tensor& x);
Tensor max(const Tensor& x, int axis, Axis reduced = Axis::drop);
Tensor min(const Tensor& x);

/// Undoes a broadcast from `shape` by summing.
Tensor sum_to(const Tensor& x, const Shape& shape);

}  // namespace deepwell
