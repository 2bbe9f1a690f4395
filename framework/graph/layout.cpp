#include "deepwell/graph/layout.h"

#include <algorithm>
#include <ranges>

#include "deepwell/base/error.h"
#include "deepwell/graph/elementwise.h"
#include "deepwell/graph/leaves.h"
#include "deepwell/graph/reductions.h"

namespace deepwell {

Reads along_axis_reads(const Node& node, int /*operand*/) {
  return node.axis() == 0 ? Reads::across : Reads::own_row;
}

constexpr Primitive op::reshape{
    .name = "reshape",
    .infer = [](const Node& node) -> TensorType {
      const auto& [scalar, from] = node.operands[0].type();
      const auto& to = node.get<Shape>("shape");
      if (from.count() != to.count()) throw Error("{} and {} differ in size", from, to);
      return {scalar, to};
    },
    .pullback = [](const Tensor& y, const Tensor& gradient,
                   int) { return deepwell::reshape(gradient, y->operands[0].shape()); }};

Tensor reshape(const Tensor& x, const Shape& shape) {
  return x.shape() == shape ? x : apply(op::reshape, {x}, {{"shape", shape}});
}

Tensor column(const Tensor& x) { return reshape(x, x.shape() + Shape{1}); }

constexpr Primitive op::transpose{
    .name = "transpose",
    .infer = [](const Node& node) -> TensorType {
      const auto& [scalar, from] = node.operands[0].type();
      const auto& order = node.get<Dims>("order");
      if (!std::ranges::is_permutation(order, std::views::iota(0, from.rank()))) {
        throw Error("{} is not an order of the axes of {}", order, from);
      }
      Shape to;
      for (const std::int64_t axis : order) to = to + Shape{from[static_cast<int>(axis)]};
      return {scalar, to};
    },
    .pullback =
        [](const Tensor& y, const Tensor& gradient, int) {
          const auto& order = y->get<Dims>("order");
          Dims inverse;
          for (int axis = 0; axis < order.rank(); ++axis) {
            inverse.push_back(std::ranges::find(order, axis) - order.begin());
          }
          return deepwell::transpose(gradient, inverse);
        },
    .reads = [](const Node& node,
                int) { return node.get<Dims>("order")[0] == 0 ? Reads::own_row : Reads::across; }};

Tensor transpose(const Tensor& x, const Dims& order) {
  return apply(op::transpose, {x}, {{"order", order}});
}

Reads broadcast_reads(const Node& node, int operand) {
  const Shape& from = node.operands[operand].shape();
  const Shape& to = node.type.shape;
  return from.rank() == to.rank() && from[0] == to[0] ? Reads::own_row : Reads::whole;
}

constexpr Primitive op::broadcast{
    .name = "broadcast",
    .infer = [](const Node& node) -> TensorType {
      const auto& [scalar, from] = node.operands[0].type();
      const auto& to = node.get<Shape>("shape");
      if (broadcast_shapes(from, to) != to) throw Error("{} does not expand to {}", from, to);
      return {scalar, to};
    },
    .pullback = [](const Tensor& y, const Tensor& gradient,
                   int) { return sum_to(gradient, y->operands[0].shape()); },
    .reads = broadcast_reads};

Tensor broadcast(const Tensor& x, const Shape& shape) {
  return x.shape() == shape ? x : apply(op::broadcast, {x}, {{"shape", shape}});
}

constexpr Primitive op::slice{
    .name = "slice",
    .infer = [](const Node& node) -> TensorType {
      const auto& [scalar, from] = node.operands[0].type();
      const std::int64_t begin = node.get("begin");
      const std::int64_t end = node.get("end");
      if (begin < 0 || begin > end || end > from[node.axis()].value()) {
        throw Error("axis {} of {} has no range {}:{}", node.axis(), from, begin, end);
      }
      return {scalar, from.with(node.axis(), end - begin)};
    },
    .pullback =
        [](const Tensor& y, const Tensor& gradient, int) {
          const std::int64_t length = y->operands[0].extent(y->axis()).value();
          return pad(gradient, y->axis(), y->get("begin"), length - y->get("end"));
        },
    .reads = along_axis_reads};

Tensor slice(const Tensor& x, int axis, std::int64_t begin, std::int64_t end) {
  return apply(op::slice, {x}, {{"axis", x.shape().axis(axis)}, {"begin", begin}, {"end", end}});
}

constexpr Primitive op::concatenate{
    .name = "concatenate",
    .infer = [](const Node& node) -> TensorType {
      const Tensor& first = node.operands[0];
      const int axis = node.axis();
      std::int64_t length = 0;
      for (const Tensor& part : node.operands) {
        if (part.dtype() != first.dtype() ||
            part.shape().with(axis, 1) != first.shape().with(axis, 1)) {
          throw Error("{} and {} do not join along axis {}", first.type(), part.type(), axis);
        }
        length += part.extent(axis).value();
      }
      return {first.type().scalar, first.shape().with(axis, length)};
    },
    .pullback =
        [](const Tensor& y, const Tensor& gradient, int operand) {
          const auto length = [&](int part) { return y->operands[part].extent(y->axis()).value(); };
          std::int64_t begin = 0;
          for (int part = 0; part < operand; ++part) begin += length(part);
          return deepwell::slice(gradient, y->axis(), begin, begin + length(operand));
        },
    .reads = along_axis_reads};

Tensor concatenate(const Tensors& parts, int axis) {
  if (parts.empty()) throw Error("concatenate: there is nothing to join");
  if (parts.size() == 1) return parts[0];
  return apply(op::concatenate, promoted(parts), {{"axis", parts[0].shape().axis(axis)}});
}

Tensor pad(const Tensor& x, int axis, std::int64_t before, std::int64_t after) {
  Tensors parts{x};
  if (before != 0)
    parts.insert(parts.begin(), zeros(x.shape().with(axis, before), x.type().scalar));
  if (after != 0) parts.push_back(zeros(x.shape().with(axis, after), x.type().scalar));
  return concatenate(parts, axis);
}

}  // namespace deepwell
