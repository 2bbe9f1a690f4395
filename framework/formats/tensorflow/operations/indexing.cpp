#include <algorithm>
#include <limits>

#include "deepwell/tensorflow/operations/axes.h"
#include "deepwell/tensorflow/operations/families.h"

// Gathers, scatters and segments. An index that is out of range fails the run.

namespace deepwell::tensorflow {
namespace {

/// row * length + position, or -1, which no run lets pass, if either is out of range.
Tensor nested_index(const Tensor& row, const Tensor& position, const Extent& length) {
  const Tensor bound = extent_value(length);
  return select(both(row > -1, both(position > -1, position < bound)), row * bound + position, -1);
}

Tensor gathered(Operation& op, std::int64_t given_axis) {
  const Tensor& x = op[0];
  const Tensor index = as_index(op[1]);
  const int axis = axis_among(given_axis, x.rank());
  const auto given = op.node.get<std::int64_t>("batch_dims", 0);
  const int batch_axes = axis_among(given < 0 ? given + index.rank() : given, index.rank() + 1);
  if (batch_axes == 0) return take(x, axis, index);
  if (batch_axes > axis) throw Error("batch_dims must not exceed the axis");

  Operation::equate(x.shape().part(0, batch_axes), index.shape().part(0, batch_axes));
  const Shape chosen = index.shape().part(batch_axes, index.rank());
  const Extent outer = x.shape().part(0, axis).count();
  const Extent batch = x.shape().part(0, batch_axes).count();
  const Shape spread{batch, x.shape().part(batch_axes, axis).count(), chosen.count()};
  const Tensor rows = nested_index(reshape(iota(outer), spread.with(2, 1)),
                                   reshape(index, spread.with(1, 1)), x.extent(axis));
  const Shape flat{outer * x.extent(axis), x.shape().part(axis + 1, x.rank()).count()};
  return reshape(take(reshape(x, flat), 0, rows), spliced(x.shape(), axis, chosen));
}

/// What the lists along the last axis of an index address in a shape.
struct Coordinates {
  Coordinates(const Tensor& index, const Shape& shape)
      : outer(index.shape().part(0, index.rank() - 1)) {
    const int depth = axis_among(index.extent(-1).value(), shape.rank() + 1);
    inner = shape.part(depth, shape.rank());
    table = {shape.part(0, depth).count(), inner.count()};
    rows = zeros({outer.count()}, DType::int32);
    for (int axis = 0; axis < depth; ++axis) {
      rows = nested_index(rows, reshape(slice(as_index(index), -1, axis, axis + 1), rows.shape()),
                          shape[axis]);
    }
  }

  /// The updates, one to a row.
  Tensor as_rows(const Tensor& updates) const {
    Operation::equate(updates.shape(), outer + inner);
    return reshape(updates, {outer.count(), inner.count()});
  }

  Shape outer, inner;
  /// The shape as a matrix, and the rows of it.
  Shape table;
  Tensor rows;
};

Tensor map_gather_nd(Operation& op) {
  const Coordinates at(op[1], op[0].shape());
  return reshape(gather(reshape(op[0], at.table), at.rows), at.outer + at.inner);
}

Tensor scattered(const Tensor& index, const Tensor& updates, const Shape& shape) {
  const Coordinates at(index, shape);
  return reshape(scatter_add(at.as_rows(updates), at.rows, at.table[0]), shape);
}

/// Of several updates to one place, the last one holds.
Tensor map_scatter_update(Operation& op) {
  const Coordinates at(op[1], op[0].shape());
  if (at.outer.count() == 0) return op.inputs(3)[0];
  const Tensor last = segment_max(iota(at.outer.count()), at.rows, at.table[0]);
  const Tensor updates = gather(at.as_rows(op[2]), maximum(last, 0));
  return reshape(select(column(last < 0), reshape(op[0], at.table), updates), op[0].shape());
}

double largest_finite(DType dtype) {
  if (dtype == DType::float16) return 65504;
  if (dtype == DType::bfloat16) return 0x1.FEp127;
  if (dtype == DType::float32) return std::numeric_limits<float>::max();
  return std::numeric_limits<double>::max();  // It saturates an integer.
}

/// Rows, each in one segment. Those with a negative number are in none.
class Segments {
 public:
  Segments(const Tensor& data, const Tensor& numbers, Extent count) : count_(std::move(count)) {
    Operation::equate(data.shape().part(0, numbers.rank()), numbers.shape());
    const Shape row = data.shape().part(numbers.rank(), data.rank());
    shape_ = Shape{count_} + row;
    rows_ = reshape(data, {numbers.shape().count(), row.count()});
    const Tensor flat = reshape(as_index(numbers), {rows_.extent(0)});
    is_kept_ = column(flat > -1);
    index_ = maximum(flat, 0);
  }

  Tensor sums() const { return reshape(add_up(rows_), shape_); }

  Tensor means() const {
    const Tensor size = cast(maximum(sizes(), 1), rows_.dtype());
    const Tensor total = add_up(rows_);
    return reshape(is_floating(size.dtype()) ? total / size : truncated_quotient(total, size),
                   shape_);
  }

  Tensor root_means() const {
    return reshape(add_up(rows_) / sqrt(cast(maximum(sizes(), 1), rows_.dtype())), shape_);
  }

  /// The largest or the smallest of each, and `if_empty` where there is none.
  Tensor extremes(bool largest, double if_empty) const {
    constexpr double kLowest = -std::numeric_limits<double>::infinity();
    const Tensor x =
        select(is_kept_, largest ? rows_ : flipped(rows_), full({rows_.dtype(), {}}, kLowest));
    Tensor top = segment_max(x, index_, count_);
    if (is_floating(x.dtype())) {  // A zero that shares the gradient among the winners.
      const Tensor is_finite = abs(x) < std::numeric_limits<double>::infinity();
      const Tensor wins = both(equal(x, gather(top, index_)), is_finite);
      top = top + add_up(select(wins, x - stop_gradient(x), 0)) /
                      maximum(add_up(cast(wins, x.dtype())), 1);
    }
    return reshape(
        select(sizes() > 0, largest ? top : flipped(top), full({x.dtype(), {}}, if_empty)), shape_);
  }

 private:
  Tensor add_up(const Tensor& rows) const {
    return scatter_add(select(is_kept_, rows, 0), index_, count_);
  }
  Tensor sizes() const { return add_up(cast(is_kept_, DType::int32)); }

  Extent count_;
  Shape shape_;
  Tensor rows_, is_kept_, index_;
};

/// The numbers must be sorted, and the last one tells how many segments there are.
Segments sorted_segments(Operation& op, const Tensor& data, const Tensor& numbers) {
  if (numbers.rank() != 1) throw Error("the segments are {}, not a list", numbers.type());
  if (const std::optional<Array> known = op.known(numbers)) {
    const std::vector<double> list = known->to_vector();
    if (!std::ranges::is_sorted(list) || (!list.empty() && list[0] < 0)) {
      throw Error("the segments' numbers must be sorted, and not negative");
    }
  }
  const bool is_told = op.node.op.ends_with("WithNumSegments") || op.node.op.ends_with("V2");
  return {data, numbers, op.extent(is_told ? op[op.size() - 1] : maximum(max(numbers), -1) + 1)};
}

Segments sorted(Operation& op) { return sorted_segments(op, op[0], op[1]); }
Segments sparse(Operation& op) { return sorted_segments(op, take(op[0], 0, op[1]), op[2]); }
Segments unsorted(Operation& op) { return {op[0], op[1], op.extent(op[2])}; }

Tensor map_one_hot(Operation& op) {
  const int axis = axis_among(op.node.get<std::int64_t>("axis", -1), op[0].rank() + 1);
  const Tensor index = with_new_axis(as_index(op[0]), axis);
  const Tensor choices = positions_along(index.shape().with(axis, op.extent(op[1])), axis);
  return select(equal(index, choices), reshape(op[2], {}), reshape(op[3], {}));
}

/// [element, axis]: the positions of the elements that are not zero.
Tensor map_where(Operation& op) {
  const Shape& shape = op[0].shape();
  const Tensor is_set = cast(cast(reshape(op[0], {shape.count()}), DType::boolean), DType::int32);
  const Extent count = op.extent(sum(is_set));
  if (count == 0 || shape.rank() == 0) return zeros({count, shape.rank()}, DType::int64);
  const Tensor slot = maximum(running_sums(is_set, 0) - 1, 0);
  Tensors columns;
  columns.reserve(shape.rank());
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const Tensor position = reshape(broadcast(positions_along(shape, axis), shape), is_set.shape());
    columns.push_back(column(scatter_add(position * is_set, slot, count)));
  }
  return cast(concatenate(columns, 1), DType::int64);
}

}  // namespace

void add_indexing(Operations& operations) {
  operations.add("GatherV2", [](Operation& op) { return gathered(op, op.integer(2)); })
      .add("Gather|ResourceGather",
           [](Operation& op) { return gathered(op, op.node.get<std::int64_t>("batch_dims", 0)); })
      .add("GatherNd|ResourceGatherNd", map_gather_nd)
      .add("ScatterNd", [](Operation& op) { return scattered(op[0], op[1], op.shape(op[2])); })
      .add("TensorScatterAdd",
           [](Operation& op) { return op[0] + scattered(op[1], op[2], op[0].shape()); })
      .add("TensorScatterSub",
           [](Operation& op) { return op[0] - scattered(op[1], op[2], op[0].shape()); })
      .add("TensorScatterUpdate", map_scatter_update)
      .add("SegmentSum|SegmentSumV2", [](Operation& op) { return sorted(op).sums(); })
      .add("SegmentMean", [](Operation& op) { return sorted(op).means(); })
      .add("SegmentMax", [](Operation& op) { return sorted(op).extremes(true, 0); })
      .add("SegmentMin", [](Operation& op) { return sorted(op).extremes(false, 0); })
      .add("SparseSegmentSum|SparseSegmentSumWithNumSegments",
           [](Operation& op) { return sparse(op).sums(); })
      .add("SparseSegmentMean|SparseSegmentMeanWithNumSegments",
           [](Operation& op) { return sparse(op).means(); })
      .add("SparseSegmentSqrtN|SparseSegmentSqrtNWithNumSegments",
           [](Operation& op) { return sparse(op).root_means(); })
      .add("UnsortedSegmentSum", [](Operation& op) { return unsorted(op).sums(); })
      .add(
          "UnsortedSegmentMax",
          [](Operation& op) { return unsorted(op).extremes(true, -largest_finite(op[0].dtype())); })
      .add(
          "UnsortedSegmentMin",
          [](Operation& op) { return unsorted(op).extremes(false, largest_finite(op[0].dtype())); })
      .add("SegmentMaxV2",
           [](Operation& op) { return sorted(op).extremes(true, -largest_finite(op[0].dtype())); })
      .add("SegmentMinV2",
           [](Operation& op) { return sorted(op).extremes(false, largest_finite(op[0].dtype())); })
      .add("InvertPermutation",
           [](Operation& op) {
             const Extent count = op[0].shape().count();
             return cast(Segments(iota(count), op[0], count).sums(), op[0].dtype());
           })
      .add("OneHot", map_one_hot)
      .add("Where", map_where);
}

}  // namespace deepwell::tensorflow
