#include "deepwell/graph/pairs.h"

#include "deepwell/base/error.h"
#include "deepwell/graph/elementwise.h"
#include "deepwell/graph/indexing.h"

namespace deepwell {
namespace {

void check_operands(const Node& node, bool shapes_fit) {
  const Tensor& a = node.operands[0];
  const Tensor& b = node.operands[1];
  if (!shapes_fit || a.dtype() != b.dtype() || !is_floating(a.dtype())) {
    throw Error("cannot pair {} with {}", a.type(), b.type());
  }
  check_index(node.operands[2], node.operands[2].extent(0));
}

TensorType infer_pair_dot(const Node& node) {
  const Tensor& a = node.operands[0];
  check_operands(node, a.rank() == 3 && a.shape() == node.operands[1].shape());
  return {a.type().scalar, {node.get<Shape>("pairs")[0], a.extent(1)}};
}

Tensor pull_back_pair_dot(const Tensor& product, const Tensor& gradient, int operand) {
  return pair_apply(gradient, product->operands[1 - operand], product->operands[2],
                    /*transposed=*/operand == 1);
}

TensorType infer_pair_apply(const Node& node) {
  const Tensor& weights = node.operands[0];
  const Tensor& values = node.operands[1];
  check_operands(
      node, weights.rank() == 2 && values.rank() == 3 && weights.extent(1) == values.extent(1));
  return values.type();
}

Tensor pull_back_pair_apply(const Tensor& product, const Tensor& gradient, int operand) {
  const Tensor& weights = product->operands[0];
  const Tensor& values = product->operands[1];
  const Tensor& sizes = product->operands[2];
  const bool transposed = product->get("transposed") != 0;
  if (operand == 1) return pair_apply(weights, gradient, sizes, !transposed);
  return transposed ? pair_dot(values, gradient, sizes, weights.extent(0))
                    : pair_dot(gradient, values, sizes, weights.extent(0));
}

}  // namespace

constexpr Primitive op::pair_dot{.name = "pair_dot",
                                 .infer = infer_pair_dot,
                                 .pullback = pull_back_pair_dot,
                                 .multiplications = [](const Node& node) {
                                   return node.type.shape.count() * node.operands[0].extent(2);
                                 }};

Tensor pair_dot(const Tensor& a, const Tensor& b, const Tensor& group_sizes, const Extent& pairs) {
  const Tensors factors = promoted({a, b});
  return apply(op::pair_dot, {factors[0], factors[1], as_index(group_sizes)},
               {{"pairs", Shape{pairs}}});
}

constexpr Primitive op::pair_apply{.name = "pair_apply",
                                   .infer = infer_pair_apply,
                                   .pullback = pull_back_pair_apply,
                                   .multiplications = [](const Node& node) {
                                     return node.operands[0].shape().count() * node.type.shape[2];
                                   }};

Tensor pair_apply(const Tensor& weights, const Tensor& values, const Tensor& group_sizes,
                  bool transposed) {
  const Tensors factors = promoted({weights, values});
  return apply(op::pair_apply, {factors[0], factors[1], as_index(group_sizes)},
               {{"transposed", int{transposed}}});
}

}  // namespace deepwell
