#include "deepwell/graph/reductions.h"

#include "deepwell/graph/elementwise.h"
#include "deepwell/graph/layout.h"
#include "deepwell/graph/leaves.h"

namespace deepwell {
namespace {

TensorType infer_reduction(const Node& node) {
  const auto& [scalar, shape] = node.operands[0].type();
  return {scalar, shape.with(node.axis(), 1)};
}

Tensor reduce(const Primitive& reduction, const Tensor& x, int axis, Axis reduced) {
  const Shape& shape = x.shape();
  axis = shape.axis(axis);
  const Tensor numbers = x.dtype() == DType::boolean ? cast(x, DType::int64) : x;
  Tensor kept = shape[axis] == 1 ? numbers : apply(reduction, {numbers}, {{"axis", axis}});
  if (reduced == Axis::keep) return kept;
  return reshape(kept, shape.part(0, axis) + shape.part(axis + 1, shape.rank()));
}

Tensor flatten(const Tensor& x) { return reshape(x, {x.shape().count()}); }

}  // namespace

constexpr Primitive op::sum{
    .name = "sum",
    .infer = infer_reduction,
    .pullback = [](const Tensor& y, const Tensor& gradient,
                   int) { return deepwell::broadcast(gradient, y->operands[0].shape()); },
    .reads = along_axis_reads};

constexpr Primitive op::max{
    .name = "max",
    .infer = infer_reduction,
    .pullback =
        [](const Tensor& y, const Tensor& gradient, int) {  // Ties share the gradient equally.
          const Tensor wins = deepwell::cast(deepwell::equal(y->operands[0], y), y.type().scalar);
          return wins * (gradient / deepwell::sum(wins, y->axis(), Axis::keep));
        },
    .reads = along_axis_reads};

Tensor sum(const Tensor& x) { return sum(flatten(x), 0); }
Tensor sum(const Tensor& x, int axis, Axis reduced) { return reduce(op::sum, x, axis, reduced); }

Tensor mean(const Tensor& x) {
  // Sum and count may both be beyond the range of a half.
  if (is_half(x.dtype())) return cast(mean(cast(x, DType::float32)), x.type().scalar);
  return sum(x) / extent_value(x.shape().count());
}

Tensor max(const Tensor& x) { return max(flatten(x), 0); }
Tensor max(const Tensor& x, int axis, Axis reduced) { return reduce(op::max, x, axis, reduced); }

Tensor min(const Tensor& x) {
  return is_floating(x.dtype()) ? -max(-x)
                                : -1 - max(-1 - x);  // The lowest integer has no negative.
}

Tensor sum_to(const Tensor& x, const Shape& shape) {
  Tensor total = x;
  for (int axis = -1; axis >= -x.rank(); --axis) {
    if (axis < -shape.rank() || shape[axis] == 1) total = sum(total, axis, Axis::keep);
  }
  return reshape(total, shape);
}

}  // namespace deepwell
