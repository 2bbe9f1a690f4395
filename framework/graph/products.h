#pragma once

#include "deepwell/graph/tensor.h"

// Products of floating-point matrices.

namespace deepwell {

namespace op {
/// Its operands have equal batch axes.
extern const Primitive matmul;
extern const Primitive segment_matmul;
/// Its operands are the index and then one or more pairs (a, b), whose products are added.
extern const Primitive segment_outer;
}  // namespace op

/// Which factors are transposed. That is free, unlike a transpose before the product.
struct Transposed {
  bool a = false;
  bool b = false;
};

/// [..., m, k] times [..., k, n]. The leading axes broadcast.
Tensor matmul(const Tensor& a, const Tensor& b, Transposed transposed = {});

/// result[e] = rows[e] matrices[index[e]]: [row, k] and [segment, k, n] give [row, n]. With types
/// as segments, this runs one network per type. It is fastest when equal indices stand together.
Tensor segment_matmul(const Tensor& rows, const Tensor& matrices, const Tensor& index,
                      bool transposed = false);

/// result[s] = the sum of the outer products of a[e] and b[e] where index[e] = s:
/// [row, m] and [row, n] give [count, m, n], with no [row, m, n] in between.
Tensor segment_outer(const Tensor& a, const Tensor& b, const Tensor& index, const Extent& count);

}  // namespace deepwell
