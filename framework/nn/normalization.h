#pragma once

#include "deepwell/nn/initializer.h"

namespace deepwell {

/// Gives each row of [row, width] mean 0 and variance 1, and then a learned scale and shift.
class LayerNorm final : public Module {
 public:
  LayerNorm(std::int64_t width, double epsilon, const Initializer& initializer);

  Tensor operator()(const Tensor& x) const;
  void visit(Visitor& visitor) override;

 private:
  double epsilon_;
  Parameter weight_, bias_;  // [width]
};

/// The lengths of the vectors along the last axis, which stays with length 1. They are at least
/// `least`, so that no derivative is infinite at zero.
Tensor vector_length(const Tensor& x, double least);

/// The softmax of [row, head] within each segment, as a quotient, so that a caller can divide after
/// it has summed.
struct SegmentSoftmax {
  /// Each segment has `extra_count`, [segment, 1], further entries of `extra_logit`, which appear
  /// in the denominator alone.
  SegmentSoftmax(const Tensor& logits, const Tensor& segment, const Tensor& extra_count,
                 double extra_logit);

  Tensor numerator;    // [row, head]
  Tensor denominator;  // [segment, head]; 1 if there is no entry at all.
};

}  // namespace deepwell
