#pragma once

#include "deepwell/base/function_ref.h"
#include "deepwell/graph/tensor.h"

// A network of one scalar need not run on each of thousands of rows. It can run on a few hundred
// points, and be interpolated between them by piecewise Chebyshev polynomials. The table is part of
// the graph, so it follows the weights, and gradients pass through it to them.

namespace deepwell {

namespace op {
extern const Primitive curve, chebyshev;
}

/// function(x, member), with the promise that row e of the result depends on the rows only through
/// x[e] and member[e]. It is then a family of curves, which tabulate() may interpolate.
/// A table is judged by its own points, so the curves must have no feature that can hide between
/// them, and must show the shape of their hidden layers. Networks with smooth, monotonic
/// activations and no all-zero layer do. x is [row, 1], member is [row] with values below
/// `family_size`, and the result is [row, width].
Tensor curves(const Tensor& x, const Tensor& member, std::int64_t family_size,
              FunctionRef<Tensor(const Tensor& x, const Tensor& member)> function);

/// The first `count` Chebyshev polynomials at t: [row, 1] gives [row, count].
Tensor chebyshev(const Tensor& t, std::int64_t count);

struct Tabulated {
  Tensors outputs;
  /// An estimate of the tables' error in value and slope, as a multiple of what their precision
  /// tolerates. Above 1, or NaN, the outputs are not to be used. Undefined if there is no table.
  Tensor error;
};

/// Replaces each family of curves by a table of `pieces` pieces, which spans the range that x has
/// in each run. Tabulate first, and differentiate the result.
Tabulated tabulate(const Tensors& outputs, const Extent& pieces);

}  // namespace deepwell
