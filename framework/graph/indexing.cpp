#include "deepwell/graph/indexing.h"

#include "deepwell/base/error.h"
#include "deepwell/graph/elementwise.h"
#include "deepwell/graph/layout.h"

namespace deepwell {
namespace {

TensorType infer_scatter(const Node& node) {
  const auto& [scalar, shape] = node.operands[0].type();
  if (scalar.dtype == DType::boolean) throw Error("bool is not a number; cast it first");
  check_index(node.operands[1], shape[0]);
  return {scalar, shape.with(0, node.get<Shape>("count")[0])};
}

}  // namespace

constexpr Primitive op::gather{
    .name = "gather",
    .infer = [](const Node& node) -> TensorType {
      const auto& [scalar, shape] = node.operands[0].type();
      const Tensor& index = node.operands[1];
      check_index(index, index.extent(0));
      return {scalar, shape.with(0, index.extent(0))};
    },
    .pullback =
        [](const Tensor& y, const Tensor& gradient, int) {
          return deepwell::scatter_add(gradient, y->operands[1], y->operands[0].extent(0));
        },
    .reads = [](const Node&, int operand) { return operand == 0 ? Reads::whole : Reads::own_row; }};

Tensor gather(const Tensor& rows, const Tensor& index) {
  return apply(op::gather, {rows, as_index(index)});
}

constexpr Primitive op::scatter_add{.name = "scatter_add",
                                    .infer = infer_scatter,
                                    .pullback = [](const Tensor& y, const Tensor& gradient, int) {
                                      return deepwell::gather(gradient, y->operands[1]);
                                    }};

Tensor scatter_add(const Tensor& rows, const Tensor& index, const Extent& count) {
  return apply(op::scatter_add, {rows, as_index(index)}, {{"count", Shape{count}}});
}

constexpr Primitive op::segment_max{"segment_max", infer_scatter};

Tensor segment_max(const Tensor& rows, const Tensor& index, const Extent& count) {
  return apply(op::segment_max, {rows, as_index(index)}, {{"count", Shape{count}}});
}

Tensor repeat_rows(const Tensor& rows, const Extent& times) {
  const Extent& count = rows.extent(0);
  const Shape row = rows.shape().part(1, rows.rank());
  const Tensor copies = broadcast(reshape(rows, Shape{count, 1} + row), Shape{count, times} + row);
  return reshape(copies, Shape{count * times} + row);
}

Tensor as_index(const Tensor& index) {
  if (!is_integer(index.dtype())) throw Error("an index holds integers, not {}", index.dtype());
  return cast(index, DType::int32);
}

void check_index(const Tensor& index, const Extent& rows) {
  if (index.dtype() != DType::int32 || index.shape() != Shape{rows}) {
    throw Error("the index is {}, not int32[{}]", index.type(), rows);
  }
}

}  // namespace deepwell
