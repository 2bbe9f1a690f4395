#include "deepwell/graph/tensor.h"

#include <algorithm>
#include <ostream>
#include <unordered_set>
#include <utility>

#include "deepwell/base/error.h"
#include "deepwell/graph/leaves.h"
#include "deepwell/graph/scope.h"

namespace deepwell {

const Node& Tensor::node() const {
  if (!node_) throw Error("an undefined tensor was used");
  return *node_;
}

bool Tensor::is(const Primitive& primitive) const { return node().primitive == &primitive; }

const TensorType& Tensor::type() const { return node().type; }

Tensor Tensor::literal(const Array& value) {
  return constant(value, /*weak=*/value.dtype() != DType::boolean);
}

Node::Node(const Primitive& primitive, Tensors operands, Attributes attributes)
    : primitive(&primitive),
      operands(std::move(operands)),
      attributes(std::move(attributes)),
      scope(Scope::current()) {
  type = within(primitive.name, [&] { return primitive.infer(*this); });
}

Node::~Node() {
  // Releasing a long chain of nodes recursively would overflow the stack.
  while (!operands.empty()) {
    const Tensor operand = std::move(operands.back());
    operands.pop_back();
    if (operand.node_.use_count() == 1) {
      Tensors& orphans = const_cast<Node&>(*operand.node_).operands;
      for (Tensor& orphan : orphans) operands.push_back(std::move(orphan));
      orphans.clear();
    }
  }
}

const Attribute& Node::attribute(std::string_view key) const {
  const auto entry = attributes.find(key);
  if (entry == attributes.end()) throw Error("{} has no attribute '{}'", primitive->name, key);
  return entry->second;
}

Tensor apply(const Primitive& primitive, Tensors operands, Attributes attributes) {
  return Tensor(std::make_shared<Node>(primitive, std::move(operands), std::move(attributes)));
}

Tensor with_operands(const Tensor& tensor, Tensors operands) {
  if (std::ranges::equal(operands, tensor->operands, {}, &Tensor::id, &Tensor::id)) return tensor;
  return apply(*tensor->primitive, std::move(operands), tensor->attributes);
}

Tensors topological_order(std::span<const Tensor> roots) {
  return topological_order(roots, [](const Tensor&) { return false; });
}

Tensors topological_order(std::span<const Tensor> roots, FunctionRef<bool(const Tensor&)> is_done) {
  Tensors order;
  std::unordered_set<const Node*> seen;
  std::vector<std::pair<const Tensor*, std::size_t>> path;  // A node, and its next operand.
  const auto enter = [&](const Tensor& tensor) {
    if (seen.insert(&tensor.node()).second && !is_done(tensor)) path.emplace_back(&tensor, 0);
  };
  for (const Tensor& root : roots) {
    enter(root);
    while (!path.empty()) {
      auto& [tensor, next] = path.back();
      const Tensors& operands = tensor->node().operands;
      if (next < operands.size()) {
        enter(operands[next++]);
      } else {
        order.push_back(*tensor);
        path.pop_back();
      }
    }
  }
  return order;
}

std::string format_as(const TensorType& type) {
  return fmt::format("{}{}", type.scalar, type.shape);
}

std::string format_as(const Attributes& attributes) {
  std::string text;
  for (const auto& [key, attribute] : attributes) {
    text += text.empty() ? "{" : ", ";
    text += key + "=";
    text += std::visit([](const auto& value) { return fmt::format("{}", value); }, attribute);
  }
  return text.empty() ? text : text + "}";
}

std::string format_as(const Tensor& tensor) {
  if (!tensor.defined()) return "undefined";
  return fmt::format("{}{}: {}", tensor->primitive->name, format_as(tensor->attributes),
                     tensor.type());
}

std::ostream& operator<<(std::ostream& stream, const Tensor& tensor) {
  return stream << format_as(tensor);
}

}  // namespace deepwell
