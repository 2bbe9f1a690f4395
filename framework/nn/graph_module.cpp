#include "deepwell/nn/graph_module.h"

#include "deepwell/base/error.h"
#include "deepwell/graph/leaves.h"

namespace deepwell {

GraphModule::GraphModule(Graph graph, const std::vector<std::string>& weights)
    : graph_(std::move(graph)) {
  weights_.reserve(weights.size());
  for (const std::string& name : weights) {
    const Tensor& weight = graph_.at(name);
    if (!weight.is(op::constant) && !weight.is(op::variable)) {
      throw Error("'{}' is neither a constant nor a variable, but {}", name, weight);
    }
    weights_.emplace_back(name, Parameter(stored_array(weight).clone()));
  }
}

Graph GraphModule::traced() const {
  Successors values;
  for (const auto& [name, weight] : weights_) values[graph_.at(name).id()] = weight.value();
  Graph graph = graph_;
  graph.replace(values);
  return graph;
}

void GraphModule::visit(Visitor& visitor) {
  for (auto& [name, weight] : weights_) visitor(name, weight);
}

}  // namespace deepwell
