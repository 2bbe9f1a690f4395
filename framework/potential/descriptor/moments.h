#pragma once

#include "deepwell/potential/descriptor/environment.h"

// Sums and products of the environment matrix that several descriptors take.

namespace deepwell {

/// With A the mean over the slots of each row times its embedding, the scalars are Aᵀ times A's
/// first `axes` channels, and the vectors are A's directions. The sums that make up A are
/// [atom, 4, channel] over the edges, and [atom, channel] over the empty slots.
Description describe_by_moments(const Tensor& edge_sums, const Tensor& vacancy_sums, double slots,
                                std::int64_t axes);

/// Declares axis_neuron, which may be at most `channels`.
void declare_axes(Options& options, std::int64_t& axis_neuron, std::int64_t channels);

/// [angle, 1]: the dot products of the vectors, [edge, width], of each angle's two edges.
Tensor overlaps(const Edges& edges, const Tensor& vectors);

/// [count, width]: the sums by `segment` of rows[row, width] times weights[row, 1].
Tensor weighted_sums(const Tensor& weights, const Tensor& rows, const Tensor& segment,
                     const Extent& count);

/// Each pair of a centre's type and a slot's. Slots without an edge differ in nothing else, so one
/// row stands for all of a kind.
struct SlotKinds {
  explicit SlotKinds(std::int64_t type_count);

  /// [atom, channel]: the sum of rows[kind, channel] over counts[atom, slot type] slots.
  Tensor total(const Batch& batch, const Tensor& counts, const Tensor& rows) const;

  std::int64_t types;
  Tensor centre_type, slot_type;  // [kind]
};

/// The angles between the rows of an environment matrix.
struct AnglesOfRows {
  AnglesOfRows(const Environment::Rows& rows, std::int64_t type_count);

  /// [atom, width], from weights[angle, 1] and rows[angle, width].
  Tensor per_centre(const Tensor& weights, const Tensor& rows) const {
    return weighted_sums(weights, rows, centre, atoms);
  }

  Extent atoms;
  Tensor product;    // [angle, 1]: of the two directions.
  Tensor centre;     // [angle]
  Tensor type_pair;  // [angle]: the first neighbour's type times the type count, plus the second's.
};

}  // namespace deepwell
