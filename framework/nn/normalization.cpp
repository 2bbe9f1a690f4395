#include "deepwell/nn/normalization.h"

#include "deepwell/graph/ops.h"

namespace deepwell {

LayerNorm::LayerNorm(std::int64_t width, double epsilon, const Initializer& initializer)
    : epsilon_(epsilon),
      weight_(initializer.filled({width}, 1)),
      bias_(initializer.filled({width}, 0)) {}

Tensor LayerNorm::operator()(const Tensor& x) const {
  const double share = 1 / static_cast<double>(x.extent(1).value());
  const Tensor centred = x - sum(x, 1, Axis::keep) * share;
  const Tensor scale = 1 / sqrt(sum(square(centred), 1, Axis::keep) * share + epsilon_);
  return centred * scale * cast(weight_.value(), x.dtype()) + cast(bias_.value(), x.dtype());
}

void LayerNorm::visit(Visitor& visitor) {
  visitor("weight", weight_);
  visitor("bias", bias_);
}

Tensor vector_length(const Tensor& x, double least) {
  return sqrt(maximum(sum(square(x), -1, Axis::keep), least * least));
}

SegmentSoftmax::SegmentSoftmax(const Tensor& logits, const Tensor& segment,
                               const Tensor& extra_count, double extra_logit) {
  const Extent& segments = extra_count.extent(0);
  const Tensor has_extra = extra_count > 0;
  const Tensor highest = segment_max(logits, segment, segments);
  const Tensor shift = select(has_extra, maximum(highest, extra_logit), highest);
  numerator = exp(logits - gather(shift, segment));
  const Tensor extra = select(has_extra, exp(extra_logit - shift), 0);
  const Tensor total = scatter_add(numerator, segment, segments) + extra_count * extra;
  denominator = select(equal(total, 0), 1, total);
}

}  // namespace deepwell
