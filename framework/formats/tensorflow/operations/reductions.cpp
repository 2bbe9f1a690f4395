#include <set>

#include "deepwell/tensorflow/operations/axes.h"
#include "deepwell/tensorflow/operations/families.h"

// Reductions, and the normalisations that are made of them.

namespace deepwell::tensorflow {
namespace {

/// Reduces an axis to length 1.
using Reduction = Tensor (*)(const Tensor&, int axis);

Tensor sum_along(const Tensor& x, int axis) { return sum(x, axis, Axis::keep); }
Tensor max_along(const Tensor& x, int axis) { return max(x, axis, Axis::keep); }
Tensor min_along(const Tensor& x, int axis) { return flipped(max_along(flipped(x), axis)); }
Tensor any_along(const Tensor& x, int axis) { return sum_along(x, axis) > 0; }
Tensor all_along(const Tensor& x, int axis) { return negated(any_along(negated(x), axis)); }

/// By halves, so that the graph stays small.
Tensor product_along(const Tensor& x, int axis) {
  if (!x.extent(axis).is_static()) {
    throw Error("the length {} must be known, so the graph's inputs need values", x.extent(axis));
  }
  const std::int64_t length = x.extent(axis).value();
  if (length <= 1) return length == 1 ? x : full({x.dtype(), x.shape().with(axis, 1)}, 1);
  const std::int64_t half = length / 2;
  const Tensor paired =
      product_along(slice(x, axis, 0, half) * slice(x, axis, half, 2 * half), axis);
  return length % 2 == 0 ? paired : paired * slice(x, axis, length - 1, length);
}

Tensor in_full_precision(const Tensor& x) {
  return is_half(x.dtype()) ? cast(x, DType::float32) : x;
}

/// The mean, from the sums over some axes of x.
Tensor averaged(const Tensor& sums, const Shape& whole) {
  Extent count;
  for (int axis = 0; axis < whole.rank(); ++axis) {
    if (sums.extent(axis) != whole[axis]) count = count * whole[axis];
  }
  return is_floating(sums.dtype()) ? sums / extent_value(count)
                                   : truncated_quotient(sums, extent_value(count));
}

Tensor reduced(Operation& op, Reduction reduction) {
  std::set<int, std::greater<>> axes;
  for (const std::int64_t axis : op.integers(1)) axes.insert(axis_among(axis, op[0].rank()));
  Tensor x = in_full_precision(op[0]);
  const bool is_norm = op.node.op == "EuclideanNorm";
  if (is_norm) x = square(x);
  for (const int axis : axes) x = reduction(x, axis);
  if (is_norm) x = sqrt(is_floating(x.dtype()) ? x : cast(x, DType::float64));
  if (op.node.op == "Mean") x = averaged(x, op[0].shape());
  if (!op.node.get("keep_dims", false)) {
    for (const int axis : axes) x = without_axis(x, axis);
  }
  return cast(x, op[0].dtype());
}

/// The first position of the largest element, with the axis kept.
Tensor position_of_largest(const Tensor& x, int axis) {
  if (x.extent(axis) == 0) throw Error("an empty axis has no largest element");
  const Tensor last = extent_value(x.extent(axis)) - 1;
  return min_along(select(x < max_along(x, axis), last, positions_along(x.shape(), axis)), axis);
}

Tensor map_position(Operation& op) {
  const int axis = axis_among(op.integer(1), op[0].rank());
  const Tensor x = op[0].dtype() == DType::boolean ? cast(op[0], DType::int32) : op[0];
  const Tensor position = position_of_largest(op.node.op == "ArgMax" ? x : flipped(x), axis);
  return cast(without_axis(position, axis), op.dtype("output_type", DType::int64));
}

/// An element's rank is the number of those that come before it, so this takes the square of the
/// axis's length.
Tensors map_top(Operation& op) {
  const Tensor& x = op[0];
  const int axis = axis_among(-1, x.rank());
  const Extent count = op.extent(op[1]);
  const Tensor position = iota(x.extent(axis));
  const Tensor other = with_new_axis(x, axis);
  const Tensor precedes =
      either(other > column(x), both(equal(other, column(x)), position < column(position)));
  const Tensor is_chosen = equal(with_new_axis(sum(precedes, -1), axis), column(iota(count)));
  if (x.extent(axis).is_static() && count.is_static() && count.value() > x.extent(axis).value()) {
    throw Error("{} has no {} largest elements", x.shape(), count);
  }
  return {sum(select(is_chosen, other, 0), -1),
          cast(sum(select(is_chosen, position, 0), -1), op.dtype("index_type", DType::int32))};
}

/// x moved up a static axis, behind that many copies of `fill`.
Tensor delayed(const Tensor& x, int axis, std::int64_t count, int fill) {
  const Tensor moved = slice(pad(x, axis, count, 0), axis, 0, x.extent(axis).value());
  return select(positions_along(x.shape(), axis) < count, fill, moved);
}

Tensor running_products(Tensor x, int axis) {
  for (std::int64_t reach = 1; reach < x.extent(axis).value(); reach *= 2)
    x = x * delayed(x, axis, reach, 1);
  return x;
}

Tensor map_running(Operation& op) {
  const int axis = axis_among(op.integer(1), op[0].rank());
  const bool backwards = op.node.get("reverse", false);
  const bool adds = op.node.op == "Cumsum";
  const Tensor x = backwards ? reversed(op[0], axis) : op[0];
  Tensor totals = adds ? running_sums(x, axis) : running_products(x, axis);
  if (op.node.get("exclusive", false)) totals = delayed(totals, axis, 1, adds ? 0 : 1);
  return backwards ? reversed(totals, axis) : totals;
}

Tensor map_softmax(Operation& op) {
  const Tensor x = in_full_precision(op[0]);
  const Tensor shifted = x - stop_gradient(max_along(x, -1));
  const Tensor total = sum_along(exp(shifted), -1);
  return cast(op.node.op == "Softmax" ? exp(shifted) / total : shifted - log(total), op[0].dtype());
}

/// Only the normalised values. The other outputs serve training.
Tensor map_batch_norm(Operation& op) {
  const Tensor x = cast(op[0], op[1].dtype());
  const bool is_second = op.node.get<std::string>("data_format", "NHWC").starts_with("NC");
  const int channels = axis_among(is_second ? 1 : -1, x.rank());
  const auto given = [&](std::size_t index) {
    Operation::equate(op[index].shape(), Shape{x.extent(channels)});
    return reshape(op[index], positions_along(x.shape(), channels).shape());
  };
  const auto mean_of = [&](Tensor values) {
    for (int axis = 0; axis < x.rank(); ++axis)
      values = axis == channels ? values : sum_along(values, axis);
    return averaged(values, x.shape());
  };
  const bool is_training = op.node.get("is_training", true);
  if (is_training) op.ignore_inputs();
  const Tensor centred = x - (is_training ? mean_of(x) : given(3));
  const Tensor variance = is_training ? mean_of(square(centred)) : given(4);
  const Tensor scale = given(1) / sqrt(variance + op.node.get("epsilon", double{1e-4F}));
  return cast(centred * scale + given(2), op[0].dtype());
}

}  // namespace

void add_reductions(Operations& operations) {
  for (const auto& [names, reduction] :
       std::map<std::string_view, Reduction>{{"Sum|Mean|EuclideanNorm", sum_along},
                                             {"Prod", product_along},
                                             {"Max", max_along},
                                             {"Min", min_along},
                                             {"Any", any_along},
                                             {"All", all_along}}) {
    operations.add(names, [along = reduction](Operation& op) { return reduced(op, along); });
  }
  operations.add("ArgMax|ArgMin", map_position)
      .add("TopKV2", map_top)
      .add("Cumsum|Cumprod", map_running)
      .add("Softmax|LogSoftmax", map_softmax)
      .add("L2Loss", [](Operation& op) { return 0.5 * sum(square(op[0])); })
      .add("FusedBatchNorm|FusedBatchNormV2|FusedBatchNormV3", map_batch_norm);
}

}  // namespace deepwell::tensorflow
