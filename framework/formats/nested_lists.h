#pragma once

#include "deepwell/base/function_ref.h"
#include "deepwell/base/options.h"
#include "deepwell/graph/array.h"

// Arrays as lists of lists, or as one value if they have no axes.

namespace deepwell {

/// `element` gets positions in row-major order.
Json to_lists(const Dims& dims, FunctionRef<Json(std::int64_t)> element);

Json to_lists(const Array& array);

/// Throws unless the rows are equally long, and hold only values of the dtype's kind.
Array from_lists(const Json& lists, DType dtype);

}  // namespace deepwell
