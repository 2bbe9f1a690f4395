#include "deepwell/potential/descriptor/pair_attention.h"

#include <utility>
#include "deepwell/potential/descriptor/moments.h"

namespace deepwell {

void declare_layer_norm(Options& options, double& ln_eps) {
  std::optional<double> given = ln_eps;
  options("ln_eps", given, "Added to the variance in layer norms.");
  ln_eps = given.value_or(ln_eps);
  options.check(ln_eps > 0, "ln_eps", "must be positive");
  options.ignore({"trainable_ln"});  // PyTorch trains them whatever this says.
}

NeighborSoftmax::NeighborSoftmax(bool smooth, Tensor segment, Tensor weight, Tensor absent)
    : smooth_(smooth),
      segment_(std::move(segment)),
      weight_(std::move(weight)),
      absent_(std::move(absent)) {}

SegmentSoftmax NeighborSoftmax::operator()(const Tensor& logits) const {
  constexpr double kShift = 20;  // It is added to all, which a softmax does not see.
  if (!smooth_) return {logits, segment_, full(absent_.type(), 0), 0};
  SegmentSoftmax softmax((logits + kShift) * weight_, segment_, absent_, 0);
  softmax.numerator = softmax.numerator * weight_;
  return softmax;
}

Tensor absent_slots(const Environment& environment, const Environment::Rows& rows) {
  return cast(column(environment.rule().capacity - rows.edges.degree()), environment.dtype());
}

PairAttention::PairAttention(const Environment& environment, const Environment::Rows& rows,
                             bool smooth)
    : degree_(rows.edges.degree()),
      angles_(rows.edges.angles()),
      softmax_(smooth, angles_.first, overlaps(rows.edges, rows.weight),
               gather(absent_slots(environment, rows), rows.edges.centre)) {}

Tensor PairAttention::logits(const Tensor& query, const Tensor& key) const {
  return pair_dot(query, key, degree_, angles_.count);
}

SegmentSoftmax PairAttention::weights(const Tensor& logits, const Tensor& factor) const {
  SegmentSoftmax softmax = softmax_(logits);
  if (factor.defined()) softmax.numerator = softmax.numerator * factor;
  return softmax;
}

Tensor PairAttention::operator()(const SegmentSoftmax& weights, const Tensor& values) const {
  return pair_apply(weights.numerator, values, degree_) * column(1 / weights.denominator);
}

}  // namespace deepwell
