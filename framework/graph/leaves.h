#pragma once

#include <optional>

#include "deepwell/graph/tensor.h"

namespace deepwell {

namespace op {
extern const Primitive input, constant, variable, iota, extent_value;
}

/// A value that is fed to each run, by name.
Tensor input(std::string name, ScalarType type, Shape shape);

/// A copy of `value` that never changes.
Tensor constant(const Array& value, bool weak = false);

/// State that lasts between runs. Each run reads what `storage` holds at that time.
Tensor variable(Array storage, std::string name = "");

/// The numbers of a constant, or the storage of a variable.
const Array& stored_array(const Tensor& tensor);

/// The number, if the tensor is a constant with one element.
std::optional<double> constant_value(const Tensor& tensor);

Tensor full(const TensorType& type, double value);
inline Tensor zeros(const Shape& shape, ScalarType type) { return full({type, shape}, 0); }

/// 0, 1, ... length - 1, as int32.
Tensor iota(const Extent& length);

/// The extent as a weak int64 scalar.
Tensor extent_value(const Extent& extent);

}  // namespace deepwell
