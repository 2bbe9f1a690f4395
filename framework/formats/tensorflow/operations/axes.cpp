#include "deepwell/tensorflow/operations/axes.h"

#include <algorithm>

namespace deepwell::tensorflow {
namespace {

/// action([length, outer * inner]) for an x of [outer, length, inner]. The rows that it returns
/// become `axes`.
Tensor by_rows(const Tensor& x, int axis, const Shape& axes,
               FunctionRef<Tensor(const Tensor&)> action) {
  const Extent outer = x.shape().part(0, axis).count();
  const Extent inner = x.shape().part(axis + 1, x.rank()).count();
  const auto swapped = [&](const Tensor& y, const Shape& shape) {
    return outer == 1 ? y : transpose(reshape(y, shape), {1, 0, 2});
  };
  const Tensor rows =
      action(reshape(swapped(x, {outer, x.extent(axis), inner}), {x.extent(axis), outer * inner}));
  return reshape(swapped(rows, {axes.count(), outer, inner}), spliced(x.shape(), axis, axes));
}

}  // namespace

void check_one_dtype(const Tensors& tensors) {
  for (const Tensor& tensor : tensors) {
    if (tensor.dtype() == tensors[0].dtype()) continue;
    throw Error("{} and {} must have the same type", tensors[0].type(), tensor.type());
  }
}

int axis_among(std::int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) throw Error("there is no axis {} among {}", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Tensors elements(const Tensor& list) {
  constexpr std::int64_t kLongest = 1 << 12;
  const Extent count = list.shape().count();
  if (!is_integer(list.dtype()) || !count.is_static() || count.value() > kLongest) {
    throw Error("{} is not a short list of integers", list.type());
  }
  Tensors scalars;
  scalars.reserve(count.value());
  const Tensor flat = reshape(list, {count});
  for (std::int64_t at = 0; at < count.value(); ++at) {
    scalars.push_back(reshape(slice(flat, 0, at, at + 1), {}));
  }
  return scalars;
}

std::optional<std::int64_t> known_integer(Operation& op, const Tensor& scalar) {
  constexpr double kBound = 0x1p40;  // So that no sum of a few overflows.
  const std::optional<Array> value = op.known(scalar);
  if (!value) return std::nullopt;
  return static_cast<std::int64_t>(std::clamp(value->item(), -kBound, kBound));
}

Shape spliced(const Shape& shape, int axis, const Shape& axes) {
  return shape.part(0, axis) + axes + shape.part(axis + 1, shape.rank());
}

Tensor with_new_axis(const Tensor& x, int axis) {
  return reshape(x, x.shape().part(0, axis) + Shape{1} + x.shape().part(axis, x.rank()));
}

Tensor without_axis(const Tensor& x, int axis) { return reshape(x, spliced(x.shape(), axis, {})); }

Tensor positions_along(const Shape& shape, int axis) {
  return reshape(iota(shape[axis]),
                 Shape(std::vector<Extent>(shape.rank())).with(axis, shape[axis]));
}

Tensor take(const Tensor& x, int axis, const Tensor& index) {
  return by_rows(x, axis, index.shape(), [&](const Tensor& rows) {
    return gather(rows, reshape(index, {index.shape().count()}));
  });
}

Tensor window(Operation& op, const Tensor& x, int axis, const Tensor& begin, const Extent& count) {
  const std::optional<std::int64_t> first = known_integer(op, begin);
  if (first == 0 && count == x.extent(axis)) return x;
  if (first && count.is_static() && x.extent(axis).is_static()) {
    return slice(x, axis, *first, *first + std::min(count.value(), std::int64_t{1} << 40));
  }
  return take(x, axis, iota(count) + begin);
}

Tensor reversed(const Tensor& x, int axis) {
  return take(x, axis, extent_value(x.extent(axis)) - 1 - iota(x.extent(axis)));
}

Tensor joined(Operation& op, const Tensors& parts, int axis) {
  check_one_dtype(parts);
  for (const Tensor& part : parts) {
    Operation::equate(parts[0].shape().with(axis, 1), part.shape().with(axis, 1));
  }
  const auto is_static = [&](const Tensor& part) { return part.extent(axis).is_static(); };
  if (parts.size() == 1 || std::ranges::all_of(parts, is_static)) return concatenate(parts, axis);

  Tensors starts{0};
  for (const Tensor& part : parts)
    starts.push_back(starts.back() + extent_value(part.extent(axis)));
  const Extent length = op.extent(starts.back());
  Tensor whole = 0;
  for (std::size_t index = 0; index < parts.size(); ++index) {
    whole = whole + by_rows(parts[index], axis, {length}, [&](const Tensor& rows) {
              const Tensor numbers =
                  rows.dtype() == DType::boolean ? cast(rows, DType::int32) : rows;
              return scatter_add(numbers, iota(rows.extent(0)) + starts[index], length);
            });
  }
  return cast(whole, parts[0].dtype());
}

Tensor running_sums(const Tensor& x, int axis) {
  if (!x.extent(axis).is_static()) {
    throw Error("the length {} must be known, so the graph's inputs need values", x.extent(axis));
  }
  const std::int64_t length = x.extent(axis).value();
  Tensor sums = x;
  for (std::int64_t span = 1; span < length; span *= 2) {
    sums = sums + pad(slice(sums, axis, 0, length - span), axis, span, 0);
  }
  return sums;
}

Tensor flipped(const Tensor& x) { return is_floating(x.dtype()) ? -x : -1 - x; }
Tensor both(const Tensor& a, const Tensor& b) { return select(a, b, false); }
Tensor either(const Tensor& a, const Tensor& b) { return select(a, true, b); }
Tensor negated(const Tensor& condition) { return select(condition, false, true); }

Tensor floor_quotient(const Tensor& a, const Tensor& b) {
  if (constant_value(b) == 0) throw Error("it divides integers by zero");
  const DType dtype = promote(a.type().scalar, b.type().scalar).dtype;
  const Tensor rough = cast(floor(a / b), dtype);
  // A float64 does not hold every int64, but it holds the remainder that its rounding leaves.
  return dtype == DType::int32 ? rough : rough + cast(floor((a - rough * b) / b), dtype);
}

Tensor truncated_quotient(const Tensor& a, const Tensor& b) {
  const Tensor below = floor_quotient(a, b);
  return select(both(below < 0, negated(equal(below * b, a))), below + 1, below);
}

}  // namespace deepwell::tensorflow
