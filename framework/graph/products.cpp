#include "deepwell/graph/products.h"

#include "deepwell/base/error.h"
#include "deepwell/graph/elementwise.h"
#include "deepwell/graph/indexing.h"
#include "deepwell/graph/layout.h"

namespace deepwell {
namespace {

void check_factors(const Tensor& a, const Tensor& b, bool shapes_fit) {
  if (!shapes_fit || a.dtype() != b.dtype() || !is_floating(a.dtype())) {
    throw Error("cannot multiply {} by {}", a.type(), b.type());
  }
}

Shape batch_axes(const Tensor& matrices) { return matrices.shape().part(0, matrices.rank() - 2); }

Transposed transposed_factors(const Node& product) {
  return {product.get("transpose_a") != 0, product.get("transpose_b") != 0};
}

/// The axis that a product sums over.
const Extent& depth(const Node& product) {
  return product.operands[0].extent(transposed_factors(product).a ? -2 : -1);
}

TensorType infer_matmul(const Node& node) {
  const Tensor& a = node.operands[0];
  const Tensor& b = node.operands[1];
  const Transposed transposed = transposed_factors(node);
  check_factors(a, b,
                batch_axes(a) == batch_axes(b) && depth(node) == b.extent(transposed.b ? -1 : -2));
  const Shape matrix{a.extent(transposed.a ? -1 : -2), b.extent(transposed.b ? -2 : -1)};
  return {a.type().scalar, batch_axes(a) + matrix};
}

Tensor pull_back_matmul(const Tensor& product, const Tensor& gradient, int operand) {
  const Tensor& a = product->operands[0];
  const Tensor& b = product->operands[1];
  const Transposed was = transposed_factors(product.node());
  if (operand == 0) {
    return was.a ? matmul(b, gradient, {was.b, true}) : matmul(gradient, b, {false, !was.b});
  }
  return was.b ? matmul(gradient, a, {true, was.a}) : matmul(a, gradient, {!was.a, false});
}

Reads matmul_reads(const Node& node, int operand) {
  if (node.type.shape.rank() > 2) return Reads::own_row;
  if (operand == 1) return Reads::whole;
  return transposed_factors(node).a ? Reads::across : Reads::own_row;
}

TensorType infer_segment_matmul(const Node& node) {
  const Tensor& rows = node.operands[0];
  const Tensor& matrices = node.operands[1];
  const bool transposed = node.get("transposed") != 0;
  check_factors(rows, matrices,
                rows.rank() == 2 && matrices.rank() == 3 &&
                    rows.extent(1) == matrices.extent(transposed ? 2 : 1));
  check_index(node.operands[2], rows.extent(0));
  return {rows.type().scalar, {rows.extent(0), matrices.extent(transposed ? 1 : 2)}};
}

Tensor pull_back_segment_matmul(const Tensor& product, const Tensor& gradient, int operand) {
  const Tensor& rows = product->operands[0];
  const Tensor& matrices = product->operands[1];
  const Tensor& index = product->operands[2];
  const bool transposed = product->get("transposed") != 0;
  if (operand == 0) return segment_matmul(gradient, matrices, index, !transposed);
  return transposed ? segment_outer(gradient, rows, index, matrices.extent(0))
                    : segment_outer(rows, gradient, index, matrices.extent(0));
}

TensorType infer_segment_outer(const Node& node) {
  const Tensor& a = node.operands[1];
  const Tensor& b = node.operands[2];
  check_factors(a, b, a.rank() == 2 && b.rank() == 2 && a.extent(0) == b.extent(0));
  check_index(node.operands[0], a.extent(0));
  for (std::size_t later = 3; later < node.operands.size(); ++later) {
    const Tensor& earlier = node.operands[later - 2];
    check_factors(earlier, node.operands[later], earlier.shape() == node.operands[later].shape());
  }
  return {a.type().scalar, {node.get<Shape>("count")[0], a.extent(1), b.extent(1)}};
}

Tensor pull_back_segment_outer(const Tensor& product, const Tensor& gradient, int operand) {
  const bool is_left = operand % 2 == 1;
  const Tensor& partner = product->operands[is_left ? operand + 1 : operand - 1];
  return segment_matmul(partner, gradient, product->operands[0], /*transposed=*/is_left);
}

}  // namespace

constexpr Primitive op::matmul{
    .name = "matmul",
    .infer = infer_matmul,
    .pullback = pull_back_matmul,
    .reads = matmul_reads,
    .multiplications = [](const Node& node) { return node.type.shape.count() * depth(node); }};

Tensor matmul(const Tensor& a, const Tensor& b, Transposed transposed) {
  if (a.rank() < 2 || b.rank() < 2) {
    throw Error("matmul: {} and {} are not both matrices", a.shape(), b.shape());
  }
  if (a.rank() > 2 && b.rank() == 2 && !transposed.a) {  // One tall product, not many small ones.
    const Shape rows = a.shape().part(0, a.rank() - 1);
    const Tensor tall = matmul(reshape(a, {rows.count(), a.extent(-1)}), b, transposed);
    return reshape(tall, rows + Shape{tall.extent(1)});
  }
  const Shape batch =
      within("matmul", [&] { return broadcast_shapes(batch_axes(a), batch_axes(b)); });
  Tensors factors = promoted({a, b});
  for (Tensor& factor : factors) {
    factor = broadcast(factor, batch + Shape{factor.extent(-2), factor.extent(-1)});
  }
  return apply(op::matmul, factors,
               {{"transpose_a", int{transposed.a}}, {"transpose_b", int{transposed.b}}});
}

constexpr Primitive op::segment_matmul{
    .name = "segment_matmul",
    .infer = infer_segment_matmul,
    .pullback = pull_back_segment_matmul,
    .reads = [](const Node&, int operand) { return operand == 1 ? Reads::whole : Reads::own_row; },
    .multiplications =
        [](const Node& node) { return node.type.shape.count() * node.operands[0].extent(1); }};

Tensor segment_matmul(const Tensor& rows, const Tensor& matrices, const Tensor& index,
                      bool transposed) {
  const Tensors factors = promoted({rows, matrices});
  return apply(op::segment_matmul, {factors[0], factors[1], as_index(index)},
               {{"transposed", int{transposed}}});
}

constexpr Primitive op::segment_outer{.name = "segment_outer",
                                      .infer = infer_segment_outer,
                                      .pullback = pull_back_segment_outer,
                                      .multiplications = [](const Node& node) {
                                        const std::int64_t pairs = std::ssize(node.operands) / 2;
                                        return node.operands[1].shape().count() *
                                               node.operands[2].extent(1) * pairs;
                                      }};

Tensor segment_outer(const Tensor& a, const Tensor& b, const Tensor& index, const Extent& count) {
  const Tensors factors = promoted({a, b});
  return apply(op::segment_outer, {as_index(index), factors[0], factors[1]},
               {{"count", Shape{count}}});
}

}  // namespace deepwell
