#pragma once

#include "deepwell/graph/graph.h"
#include "deepwell/nn/module.h"

namespace deepwell {

/// A graph from elsewhere as a module, which can be trained, saved and given hooks.
class GraphModule final : public Module {
 public:
  /// `weights` names constants or variables. Each becomes a parameter with that path, and with
  /// numbers of its own.
  GraphModule(Graph graph, const std::vector<std::string>& weights);

  /// The graph, with each parameter's value() in the place of its weight.
  Graph traced() const;

  void visit(Visitor& visitor) override;

 private:
  Graph graph_;
  std::vector<std::pair<std::string, Parameter>> weights_;
};

}  // namespace deepwell
