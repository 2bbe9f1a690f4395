#pragma once

#include "deepwell/nn/normalization.h"
#include "deepwell/potential/descriptor/environment.h"

namespace deepwell {

/// Declares the options of a descriptor's layer norms.
void declare_layer_norm(Options& options, double& ln_eps);

/// The softmax of attention over an atom's neighbours.
///
/// In its smooth form, a logit fades to -20 with the switch, which is also the logit of each slot
/// that holds no edge. A neighbour can then cross the cutoff without a jump.
class NeighborSoftmax {
 public:
  /// Entry e of the logits belongs to segment[e], and has the switch weight[e], which is [entry,
  /// 1]. Each segment has absent[segment, 1] slots without an edge.
  NeighborSoftmax(bool smooth, Tensor segment, Tensor weight, Tensor absent);

  /// The numerator includes the switch, if it is smooth.
  SegmentSoftmax operator()(const Tensor& logits) const;

 private:
  bool smooth_;
  Tensor segment_, weight_, absent_;
};

/// [atom, 1]: how many of an atom's slots hold no edge.
Tensor absent_slots(const Environment& environment, const Environment::Rows& rows);

/// Attention of each edge to all edges of its centre.
class PairAttention {
 public:
  PairAttention(const Environment& environment, const Environment::Rows& rows, bool smooth);

  /// [angle, head]: the dot products of two [edge, head, width].
  Tensor logits(const Tensor& query, const Tensor& key) const;

  /// The softmax of the logits, times factor[angle, 1] if that is defined.
  SegmentSoftmax weights(const Tensor& logits, const Tensor& factor) const;
  /// [edge, head, width]: the weighted sums of `values`, which have that shape.
  Tensor operator()(const SegmentSoftmax& weights, const Tensor& values) const;

 private:
  Tensor degree_;
  Angles angles_;
  NeighborSoftmax softmax_;
};

}  // namespace deepwell
