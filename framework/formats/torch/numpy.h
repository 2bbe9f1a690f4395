#pragma once

#include "deepwell/base/options.h"
#include "deepwell/formats/torch/allowance.h"
#include "deepwell/formats/torch/pickle.h"
#include "deepwell/graph/shape.h"

namespace deepwell::torch {

/// A list of integers, as a shape or as strides.
Dims to_dims(const Value& list);

/// Whether the value is a pickled NumPy scalar or array.
bool is_numpy(const Value& value);

/// A NumPy scalar or array of numbers or strings, as a scalar or nested lists.
Json numpy_to_json(const Value& value, Allowance& allowance);

}  // namespace deepwell::torch
