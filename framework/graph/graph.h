#pragma once

#include <map>
#include <string>
#include <unordered_map>

#include "deepwell/graph/rewrite.h"

namespace deepwell {

/// Tensors as something to inspect and edit: every node has a name, and some are outputs.
/// Edits build new nodes, so tensors taken from the graph earlier keep their meaning.
class Graph {
 public:
  Graph() = default;
  explicit Graph(const Tensors& outputs);

  /// Adds a node and all that it depends on. Without a name, inputs and variables keep their own,
  /// and other nodes are named after their operation. A node may have several names.
  void add(const Tensor& tensor, const std::string& name = "");
  void add_output(const Tensor& tensor, const std::string& name = "");

  /// Operands come before their users.
  const Tensors& nodes() const { return nodes_; }
  const Tensors& outputs() const { return outputs_; }
  Tensors inputs() const;
  Tensors variables() const;

  bool contains(std::string_view name) const { return by_name_.contains(name); }
  const Tensor& at(std::string_view name) const;
  /// The name that the node was last given.
  const std::string& name_of(const Tensor& tensor) const;

  /// A copy whose variables have storage of their own.
  Graph clone() const;
  /// Makes the users of a node use `replacement`, which takes over its name.
  void replace(std::string_view name, const Tensor& replacement);
  /// The same for several nodes at once.
  void replace(const Successors& replacements);
  /// Drops the nodes that no output depends on.
  void remove_dead_nodes();
  /// Rewrites the outputs to a fixed point. A name passes to the node that takes its node's place.
  void rewrite(const Rules& rules = simplifications());

 private:
  /// This graph's names and outputs, on the nodes that take the place of `originals`.
  Graph moved(const Tensors& originals, const Tensors& successors) const;
  void bind(const std::string& name, const Tensor& tensor);
  std::string unused_name(const Tensor& tensor) const;

  Tensors nodes_, outputs_;
  std::map<std::string, Tensor, std::less<>> by_name_;
  std::unordered_map<const Node*, std::string> names_;
};

/// "name = operation(operands){attributes}: type".
std::string format_node(const Graph& graph, const Tensor& node);
/// One such line per node.
std::string format_as(const Graph& graph);

}  // namespace deepwell
