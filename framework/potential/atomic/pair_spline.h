#pragma once

#include "deepwell/graph/array.h"

namespace deepwell {

/// Of all pairs of types together. That many take 2 GiB.
constexpr std::int64_t kMaxSplinePieces = 1 << 26;

/// A cubic spline for each pair of types, on one even grid.
struct PairSpline {
  /// [2]: the first distance and the spacing, Å.
  Array grid;
  /// [type, type, piece, 4]: the factors of t³, t², t and 1, eV, as t goes from 0 to 1 in a piece.
  Array coefficients;
};

/// `table` is [row, column]: a distance in Å, and the energies of the pairs 0-0, 0-1, ... 1-1, ...
/// in eV. If it ends before `cutoff`, it is continued down to zero. The slope is 0 at both ends.
PairSpline fit_pair_spline(const Array& table, double cutoff);

/// The table that the spline passes through.
Array sample_knots(const PairSpline& spline);

}  // namespace deepwell
