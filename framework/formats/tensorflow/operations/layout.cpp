#include <algorithm>

#include "deepwell/tensorflow/operations/axes.h"
#include "deepwell/tensorflow/operations/families.h"

// Operations that keep every element, and give it another place or several.

namespace deepwell::tensorflow {
namespace {

Tensor map_reshape(Operation& op) {
  const Extent count = op[0].shape().count();
  Shape shape;
  std::optional<int> open_axis;
  for (const Tensor& length : elements(op[1])) {
    const bool is_open = known_integer(op, length) == -1;
    if (is_open && open_axis) throw Error("only one length may be -1");
    if (is_open) open_axis = shape.rank();
    shape = shape + Shape{is_open ? 1 : op.extent(length)};
  }
  if (open_axis) {
    // If nothing is left to divide by, the axes that are not empty decide.
    const auto nonzero = [](const Shape& axes) {
      Extent product;
      for (const Extent& extent : axes) product = product * (extent == 0 ? 1 : extent);
      return product;
    };
    const std::optional<Extent> rest = shape.count() == 0
                                           ? nonzero(op[0].shape()).divided_by(nonzero(shape))
                                           : count.divided_by(shape.count());
    if (!rest && count.is_static() && shape.count().is_static()) {
      throw Error("{} cannot be cut into parts of {}", op[0].shape(), shape.count());
    }
    shape = shape.with(*open_axis, rest ? *rest : op.unknown_extent("rest"));
  }
  if (!count.is_static() || !shape.count().is_static()) Operation::equate(count, shape.count());
  return reshape(op[0], shape);
}

Tensor map_squeeze(Operation& op) {
  const Tensor& x = op[0];
  const Integers axes = op.node.get("squeeze_dims", Integers());
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const auto is_it = [&](std::int64_t given) { return axis_among(given, x.rank()) == axis; };
    if (axes.empty() ? x.extent(axis) == 1 : std::ranges::count_if(axes, is_it) > 0) {
      Operation::equate(x.extent(axis), 1);
    } else {
      shape = shape + Shape{x.extent(axis)};
    }
  }
  return reshape(x, shape);
}

Tensor map_transpose(Operation& op) {
  Dims order;
  for (const std::int64_t axis : op.integers(1)) order.push_back(axis_among(axis, op[0].rank()));
  return op[0].rank() == 0 && order.rank() == 0 ? op[0] : transpose(op[0], order);
}

Tensor map_concatenation(Operation& op) {
  Tensors parts = op.inputs();
  const std::size_t axis_input = op.node.op == "Concat" ? 0 : parts.size() - 1;
  parts.erase(parts.begin() + static_cast<std::ptrdiff_t>(axis_input));
  if (parts.empty()) throw Error("there is nothing to join");
  return joined(op, parts, axis_among(op.integer(axis_input), parts[0].rank()));
}

Tensor map_pack(Operation& op) {
  Tensors parts = op.inputs();
  const int axis = axis_among(op.node.get<std::int64_t>("axis", 0), parts[0].rank() + 1);
  for (Tensor& part : parts) part = with_new_axis(part, axis);
  return joined(op, parts, axis);
}

Tensor map_tile(Operation& op) {
  Tensor x = op[0];
  const Shape times = op.shape(op[1]);
  if (times.rank() != x.rank()) throw Error("{} cannot be tiled {} times", x.shape(), times);
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Shape blocks{x.shape().part(0, axis).count(), 1, x.shape().part(axis, x.rank()).count()};
    if (times[axis] == 1) continue;
    x = reshape(broadcast(reshape(x, blocks), blocks.with(1, times[axis])),
                x.shape().with(axis, x.extent(axis) * times[axis]));
  }
  return x;
}

Tensor map_broadcast(Operation& op) {
  const Shape shape = op.shape(op[1]);
  Operation::align(op[0].shape(), shape);
  return broadcast(op[0], shape);
}

Tensor map_reverse(Operation& op) {
  Tensor x = op[0];
  for (const std::int64_t axis : op.integers(1)) x = reversed(x, axis_among(axis, x.rank()));
  return x;
}

Tensor map_pad(Operation& op) {
  Tensor x = op[0];
  Operation::equate(op[1].shape(), Shape{x.rank(), 2});
  const Tensors widths = elements(op[1]);
  const std::string mode = op.node.get<std::string>("mode", "CONSTANT");
  const Tensor filler = op.node.op == "PadV2" ? reshape(op[2], {}) : zeros({}, x.dtype());
  for (int axis = 0; axis < x.rank(); ++axis) {
    Tensors parts{x};
    for (const int side : {0, 1}) {
      const Extent width = op.extent(widths[2 * axis + side]);
      if (width == 0) continue;
      const int skipped = mode == "REFLECT" ? 1 : 0;
      const Tensor begin = side == 0 ? Tensor(skipped)
                                     : extent_value(x.extent(axis)) - extent_value(width) - skipped;
      parts.insert(side == 0 ? parts.begin() : parts.end(),
                   mode == "CONSTANT" ? broadcast(filler, x.shape().with(axis, width))
                                      : reversed(window(op, x, axis, begin, width), axis));
    }
    x = joined(op, parts, axis);
  }
  return x;
}

/// [row, column]: how far right of the diagonal.
Tensor diagonal_offsets(const Extent& rows, const Extent& columns) {
  return iota(columns) - column(iota(rows));
}

Tensor map_band(Operation& op) {
  const Tensor& x = op[0];
  const Tensor offset = diagonal_offsets(x.extent(-2), x.extent(-1));
  const auto beyond = [](const Tensor& distance, const Tensor& bound) {
    return both(bound > -1, distance > reshape(bound, {}));
  };
  return select(either(beyond(-offset, op[1]), beyond(offset, op[2])), zeros({}, x.dtype()), x);
}

void check_main_diagonal(Operation& op, std::size_t index) {
  if (op.size() > index && op.integer(index) != 0) {
    throw Error("a diagonal other than the main one is not implemented");
  }
}

Tensor map_diagonal_matrix(Operation& op) {
  const Extent& size = op[0].extent(-1);
  check_main_diagonal(op, 1);
  for (std::size_t index = 2; index < 4 && op.size() > 1; ++index) {
    if (known_integer(op, op[index]) != -1) Operation::equate(op.extent(op[index]), size);
  }
  return select(equal(diagonal_offsets(size, size), 0), column(op[0]),
                op.size() > 1 ? op[4] : zeros({}, op[0].dtype()));
}

Tensor map_diagonal_part(Operation& op) {
  const Tensor& x = op[0];
  check_main_diagonal(op, 1);
  op.ignore_inputs();
  const Extent& rows = x.extent(-2);
  const Extent& columns = x.extent(-1);
  const Extent count =
      rows == columns ? rows : op.extent(minimum(extent_value(rows), extent_value(columns)));
  return take(reshape(x, x.shape().part(0, x.rank() - 2) + Shape{rows * columns}), x.rank() - 2,
              iota(count) * (extent_value(columns) + 1));
}

Tensor map_set_diagonal(Operation& op) {
  const Tensor& x = op[0];
  check_main_diagonal(op, 2);
  check_one_dtype(op.inputs(2));
  const bool is_tall = op[1].extent(-1) != x.extent(-2);
  return select(equal(diagonal_offsets(x.extent(-2), x.extent(-1)), 0),
                with_new_axis(op[1], op[1].rank() - (is_tall ? 1 : 0)), x);
}

}  // namespace

void add_layout(Operations& operations) {
  operations.add("Reshape", map_reshape)
      .add("ExpandDims",
           [](Operation& op) {
             return with_new_axis(op[0], axis_among(op.integer(1), op[0].rank() + 1));
           })
      .add("Squeeze", map_squeeze)
      .add("Transpose", map_transpose)
      .add("Concat|ConcatV2", map_concatenation)
      .add("Pack", map_pack)
      .add("Tile", map_tile)
      .add("BroadcastTo", map_broadcast)
      .add("ReverseV2", map_reverse)
      .add("Pad|PadV2|MirrorPad", map_pad)
      .add("MatrixBandPart", map_band)
      .add("MatrixDiag|MatrixDiagV2|MatrixDiagV3", map_diagonal_matrix)
      .add("MatrixDiagPart|MatrixDiagPartV2|MatrixDiagPartV3", map_diagonal_part)
      .add("MatrixSetDiag|MatrixSetDiagV2|MatrixSetDiagV3", map_set_diagonal);
}

}  // namespace deepwell::tensorflow
