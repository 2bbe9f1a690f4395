#include <algorithm>
#include <bit>

#include "deepwell/tensorflow/operations/axes.h"
#include "deepwell/tensorflow/operations/families.h"

// Operations that keep ranges of elements.

namespace deepwell::tensorflow {
namespace {

/// Python's begin:end:stride. A bound that is left out is undefined.
Tensor strided(Operation& op, const Tensor& x, int axis, const Tensor& begin, const Tensor& end,
               std::int64_t stride) {
  if (stride == 0) throw Error("a stride is 0");
  const bool is_whole =
      (!begin.defined() || (stride > 0 && known_integer(op, begin) == 0)) && !end.defined();
  if (is_whole && std::abs(stride) == 1) return stride == 1 ? x : reversed(x, axis);

  const Tensor length = cast(extent_value(x.extent(axis)), DType::int64);
  const Tensor low = stride > 0 ? 0 : -1;
  const Tensor high = length + low;
  const auto place = [&](const Tensor& bound, const Tensor& fallback) {
    if (!bound.defined()) return cast(fallback, DType::int64);
    return clamp(select(bound < 0, bound + length, bound), low, high);
  };
  const Tensor first = place(begin, stride > 0 ? low : high);
  const Tensor span = place(end, stride > 0 ? high : low) - first;
  const Extent count = op.extent(maximum(cast(-floor((0 - span) / stride), DType::int64), 0));
  return stride == 1 ? window(op, x, axis, first, count)
                     : take(x, axis, iota(count) * stride + first);
}

Tensor map_strided_slice(Operation& op) {
  const Tensors begins = elements(op[1]);
  const Tensors ends = elements(op[2]);
  const Integers strides = op.integers(3);
  constexpr std::size_t kMostEntries = 32;
  if (ends.size() != begins.size() || strides.size() != begins.size() ||
      begins.size() > kMostEntries) {
    throw Error("begin, end and strides must be short lists of one length");
  }
  const auto mask = [&](std::string_view key) {
    return static_cast<std::uint64_t>(op.node.get<std::int64_t>(key, 0)) &
           ((1ULL << begins.size()) - 1);
  };
  const std::uint64_t ellipses = mask("ellipsis_mask");
  if (std::popcount(ellipses) > 1) throw Error("it has more than one ellipsis");
  const int unnamed_axes = op[0].rank() - static_cast<int>(begins.size()) +
                           std::popcount(ellipses | mask("new_axis_mask"));
  if (unnamed_axes < 0) throw Error("it has more indices than {} has axes", op[0].shape());

  Tensor x = op[0];
  int axis = 0;
  for (std::size_t entry = 0; entry < begins.size(); ++entry) {
    const auto has = [&](std::string_view key) { return (mask(key) >> entry & 1) != 0; };
    const Tensor& begin = begins[entry];
    if (has("ellipsis_mask")) {
      axis += unnamed_axes;
    } else if (has("new_axis_mask")) {
      x = with_new_axis(x, axis++);
    } else if (has("shrink_axis_mask")) {
      const Tensor from_end = begin + extent_value(x.extent(axis));
      const std::optional<std::int64_t> known = known_integer(op, begin);
      const Tensor position = !known       ? select(begin < 0, from_end, begin)
                              : *known < 0 ? from_end
                                           : begin;
      x = without_axis(window(op, x, axis, position, 1), axis);
    } else {
      x = strided(op, x, axis++, has("begin_mask") ? Tensor() : begin,
                  has("end_mask") ? Tensor() : ends[entry], strides[entry]);
    }
  }
  return x;
}

Tensor map_slice(Operation& op) {
  Tensor x = op[0];
  const Tensors begins = elements(op[1]);
  const Tensors sizes = elements(op[2]);
  if (std::ssize(begins) != x.rank() || std::ssize(sizes) != x.rank()) {
    throw Error("begin and size need an entry for each axis of {}", x.shape());
  }
  for (int axis = 0; axis < x.rank(); ++axis) {
    const bool is_open = known_integer(op, sizes[axis]) == -1;
    x = window(op, x, axis, begins[axis],
               op.extent(is_open ? extent_value(x.extent(axis)) - begins[axis] : sizes[axis]));
  }
  return x;
}

Tensors consecutive_parts(Operation& op, const Tensor& x, int axis,
                          const std::vector<Extent>& lengths) {
  Tensors parts;
  parts.reserve(lengths.size());
  Tensor begin = 0;
  for (const Extent& length : lengths) {
    parts.push_back(window(op, x, axis, begin, length));
    begin = begin + extent_value(length);
  }
  Operation::equate(op.extent(begin), x.extent(axis));
  return parts;
}

Tensors equal_parts(Operation& op, const Tensor& x, int axis, std::int64_t count) {
  constexpr std::int64_t kMostParts = 1 << 12;
  if (count < 1 || count > kMostParts)
    throw Error("it takes 1 to {} parts, not {}", kMostParts, count);
  const Extent& whole = x.extent(axis);
  const std::optional<Extent> length = whole.divided_by(count);
  if (!length && whole.is_static()) throw Error("{} does not divide into {} parts", whole, count);
  if (!length) Operation::equate(whole, op.unknown_extent("part") * count);
  return consecutive_parts(op, x, axis, std::vector(count, length.value()));
}

Tensors map_split(Operation& op) {
  return equal_parts(op, op[1], axis_among(op.integer(0), op[1].rank()),
                     op.node.get<std::int64_t>("num_split"));
}

Tensors map_uneven_split(Operation& op) {
  const int axis = axis_among(op.integer(2), op[0].rank());
  const Tensors sizes = elements(op[1]);
  Tensor rest = extent_value(op[0].extent(axis)) - 1;  // The open part's own -1 is in the sum.
  for (const Tensor& size : sizes) rest = rest - size;
  std::vector<Extent> lengths;
  lengths.reserve(sizes.size());
  for (const Tensor& size : sizes)
    lengths.push_back(op.extent(known_integer(op, size) == -1 ? rest : size));
  return consecutive_parts(op, op[0], axis, lengths);
}

Tensors map_unpack(Operation& op) {
  const int axis = axis_among(op.node.get<std::int64_t>("axis", 0), op[0].rank());
  const auto count = op.node.get<std::int64_t>("num");
  Operation::equate(op[0].extent(axis), count);
  Tensors parts = count == 0 ? Tensors() : equal_parts(op, op[0], axis, count);
  for (Tensor& part : parts) part = without_axis(part, axis);
  return parts;
}

}  // namespace

void add_slicing(Operations& operations) {
  operations.add("StridedSlice", map_strided_slice)
      .add("Slice", map_slice)
      .add("Split", map_split)
      .add("SplitV", map_uneven_split)
      .add("Unpack", map_unpack);
}

}  // namespace deepwell::tensorflow
