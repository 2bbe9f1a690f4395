#pragma once

#include "deepwell/graph/tensor.h"

namespace deepwell {

namespace op {
extern const Primitive orthonormal_rows;
}

/// For [matrix, row, column] with no more rows than columns: rows of length 1 at right angles, of
/// which the first k span at least what the first k given ones do. It has no gradient.
Tensor orthonormal_rows(const Tensor& matrices);

}  // namespace deepwell
