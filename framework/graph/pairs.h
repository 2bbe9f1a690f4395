#pragma once

#include "deepwell/graph/tensor.h"

// Attention within groups of rows, with no [pair, width] in between. The rows come in consecutive
// groups, whose sizes are given as int32. A group of n rows has the n² pairs (j, k), with k running
// fastest, and the pairs of one group follow those of the last.

namespace deepwell {

namespace op {
extern const Primitive pair_dot, pair_apply;
}

/// result[(j, k), h] = a[j, h] · b[k, h]: two [row, head, width] give [pairs, head].
Tensor pair_dot(const Tensor& a, const Tensor& b, const Tensor& group_sizes, const Extent& pairs);

/// result[j, h] = the sum over k of weights[(j, k), h] values[k, h], or, if `transposed`, of
/// weights[(k, j), h] values[k, h]. Values and result are [row, head, width].
Tensor pair_apply(const Tensor& weights, const Tensor& values, const Tensor& group_sizes,
                  bool transposed = false);

}  // namespace deepwell
