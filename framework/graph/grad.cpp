#include "deepwell/graph/grad.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "deepwell/base/error.h"
#include "deepwell/graph/elementwise.h"
#include "deepwell/graph/leaves.h"

namespace deepwell {

Tensors grad(const Tensor& y, const Tensors& xs) {
  std::unordered_set<const Node*> varying;  // The nodes that change when some x does.
  for (const Tensor& x : xs) {
    if (!is_floating(x.dtype())) throw Error("grad: cannot differentiate by {}", x);
    varying.insert(x.id());
  }
  const auto varies = [&](const Tensor& tensor) { return varying.contains(tensor.id()); };
  const Tensors order = topological_order({&y, 1});
  for (const Tensor& tensor : order) {
    const bool differentiable = is_floating(tensor.dtype()) && tensor->primitive->pullback;
    if (differentiable && std::ranges::any_of(tensor->operands, varies))
      varying.insert(tensor.id());
  }

  std::unordered_map<const Node*, Tensor> gradients{{y.id(), full(y.type(), 1)}};
  for (const Tensor& tensor : std::views::reverse(order)) {
    const Tensor gradient = gradients[tensor.id()];
    if (!gradient.defined() || !varies(tensor) || !tensor->primitive->pullback) continue;
    for (int index = 0; index < std::ssize(tensor->operands); ++index) {
      const Tensor& operand = tensor->operands[index];
      if (!varies(operand)) continue;
      const Tensor share = tensor->primitive->pullback(tensor, gradient, index);
      if (!share.defined()) continue;
      Tensor& total = gradients[operand.id()];
      total = total.defined() ? total + share : share;
    }
  }

  Tensors results;
  for (const Tensor& x : xs) {
    const Tensor& gradient = gradients[x.id()];
    results.push_back(gradient.defined() ? cast(gradient, x.type().scalar) : full(x.type(), 0));
  }
  return results;
}

Tensor grad(const Tensor& y, const Tensor& x) { return grad(y, Tensors{x})[0]; }

}  // namespace deepwell
