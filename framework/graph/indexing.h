#pragma once

#include "deepwell/graph/tensor.h"

// Ragged data is a flat list of rows, and an index that says where each row belongs. An index is a
// list of integers in any order. A run that would follow one out of range fails.

namespace deepwell {

namespace op {
extern const Primitive gather, scatter_add, segment_max;
}

/// result[e] = rows[index[e]]
Tensor gather(const Tensor& rows, const Tensor& index);

/// result[s] = the sum of rows[e] where index[e] = s, for s below `count`.
Tensor scatter_add(const Tensor& rows, const Tensor& index, const Extent& count);

/// result[s] = the maximum of rows[e] where index[e] = s, and over no rows the lowest value of the
/// type. It has no derivative: it serves to shift a softmax.
Tensor segment_max(const Tensor& rows, const Tensor& index, const Extent& count);

/// Each row `times` times in succession.
Tensor repeat_rows(const Tensor& rows, const Extent& times);

/// The index as the int32 that primitives take.
Tensor as_index(const Tensor& index);

/// Throws unless `index` has one int32 for each of the rows.
void check_index(const Tensor& index, const Extent& rows);

}  // namespace deepwell
