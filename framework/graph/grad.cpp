#include "deepwell/graph/grad.h"

#include <algorithm>
#include <iterator>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "deepwell/base/error.h"
#include "deepwell/graph/elementwise.h"
#include "deepwell/graph/leaves.h"
#include "deepwell/graph/scope.h"

namespace deepwell {
namespace {

void accumulate(Tensor& total, const Tensor& share) {
  if (share.defined()) total = total.defined() ? total + share : share;
}

/// The nodes of a graph that stand for x. Inputs of one name are fed the same numbers.
Tensors occurrences(const Tensor& x, const Tensors& nodes) {
  if (!x.is(op::input)) return {x};
  Tensors found;
  std::ranges::copy_if(nodes, std::back_inserter(found), [&](const Tensor& node) {
    return node.is(op::input) && node.type() == x.type() &&
           node->get<std::string>("name") == x->get<std::string>("name");
  });
  return found;
}

/// The gradient of a linear function does not depend on x, and yet only x tells its extents.
Tensor keeping_extents(const Tensor& gradient, const Tensor& x) {
  if (x.shape().count().is_static()) return gradient;
  if (std::ranges::count(topological_order({&gradient, 1}), x.id(), &Tensor::id) > 0)
    return gradient;
  return apply(op::sized_by, {gradient, x});
}

}  // namespace

constexpr Primitive op::sized_by{
    "sized_by", [](const Node& node) { return node.operands[0].type(); }, pull_back_first};

Tensor pull_back_first(const Tensor& /*result*/, const Tensor& gradient, int operand) {
  return operand == 0 ? gradient : Tensor();
}

Tensors grad(const Tensor& y, const Tensors& xs) {
  const Tensors order = topological_order({&y, 1});
  std::unordered_set<const Node*> varying;  // The nodes that change when some x does.
  for (const Tensor& x : xs) {
    if (!is_floating(x.dtype())) throw Error("grad: cannot differentiate by {}", x);
    for (const Tensor& node : occurrences(x, order)) varying.insert(node.id());
  }
  const auto varies = [&](const Tensor& tensor) { return varying.contains(tensor.id()); };
  for (const Tensor& tensor : order) {
    const bool differentiable = is_floating(tensor.dtype()) && tensor->primitive->pullback;
    if (differentiable && std::ranges::any_of(tensor->operands, varies))
      varying.insert(tensor.id());
  }

  std::unordered_map<const Node*, Tensor> gradients{{y.id(), full(y.type(), 1)}};
  for (const Tensor& tensor : std::views::reverse(order)) {
    const Tensor gradient = gradients[tensor.id()];
    if (!gradient.defined() || !varies(tensor) || !tensor->primitive->pullback) continue;
    const Scope scope(tensor.node());
    for (int index = 0; index < std::ssize(tensor->operands); ++index) {
      const Tensor& operand = tensor->operands[index];
      if (!varies(operand)) continue;
      accumulate(gradients[operand.id()], tensor->primitive->pullback(tensor, gradient, index));
    }
  }

  Tensors results;
  for (const Tensor& x : xs) {
    Tensor total;
    for (const Tensor& node : occurrences(x, order)) accumulate(total, gradients[node.id()]);
    results.push_back(
        keeping_extents(total.defined() ? cast(total, x.type().scalar) : full(x.type(), 0), x));
  }
  return results;
}

Tensor grad(const Tensor& y, const Tensor& x) { return grad(y, Tensors{x})[0]; }

}  // namespace deepwell
