#include "deepwell/graph/graph.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "deepwell/base/error.h"
#include "deepwell/graph/leaves.h"

namespace deepwell {
namespace {

Tensors nodes_of_kind(const Tensors& nodes, const Primitive& primitive) {
  Tensors found;
  std::ranges::copy_if(nodes, std::back_inserter(found),
                       [&](const Tensor& tensor) { return tensor.is(primitive); });
  return found;
}

std::string listed_names(const Graph& graph, const Tensors& tensors) {
  std::vector<std::string_view> names;
  names.reserve(tensors.size());
  for (const Tensor& tensor : tensors) names.push_back(graph.name_of(tensor));
  return fmt::to_string(fmt::join(names, ", "));
}

}  // namespace

Graph::Graph(const Tensors& outputs) {
  for (const Tensor& output : outputs) add_output(output);
}

void Graph::add(const Tensor& tensor, const std::string& name) {
  if (contains(name) && at(name).id() != tensor.id()) {
    throw Error("the graph already has a node named '{}'", name);
  }
  const auto is_known = [&](const Tensor& node) { return names_.contains(node.id()); };
  if (!name.empty()) by_name_[name] = tensor;
  // Adding node after node, as an importer does, must not walk the whole graph each time.
  for (const Tensor& node : topological_order({&tensor, 1}, is_known)) {
    if (node.id() != tensor.id() || name.empty()) bind(unused_name(node), node);
  }
  if (!name.empty()) bind(name, tensor);
}

void Graph::add_output(const Tensor& tensor, const std::string& name) {
  add(tensor, name);
  outputs_.push_back(tensor);
}

Tensors Graph::inputs() const { return nodes_of_kind(nodes_, op::input); }
Tensors Graph::variables() const { return nodes_of_kind(nodes_, op::variable); }

const Tensor& Graph::at(std::string_view name) const {
  const auto entry = by_name_.find(name);
  if (entry == by_name_.end()) throw Error("the graph has no node named '{}'", name);
  return entry->second;
}

const std::string& Graph::name_of(const Tensor& tensor) const {
  const auto entry = names_.find(tensor.id());
  if (entry == names_.end()) throw Error("the graph does not hold {}", tensor);
  return entry->second;
}

Graph Graph::clone() const {
  return moved(nodes_, transform(nodes_, [](const Tensor& tensor, Tensors operands) {
                 if (!tensor.is(op::variable)) return with_operands(tensor, std::move(operands));
                 Attributes attributes = tensor->attributes;
                 attributes["value"] = stored_array(tensor).clone();
                 return apply(op::variable, {}, std::move(attributes));
               }));
}

void Graph::replace(std::string_view name, const Tensor& replacement) {
  replace({{at(name).id(), replacement}});
}

void Graph::replace(const Successors& replacements) {
  *this = moved(nodes_, transform(nodes_, [&](const Tensor& tensor, Tensors operands) {
                  if (replacements.contains(tensor.id())) return replacements.at(tensor.id());
                  return with_operands(tensor, std::move(operands));
                }));
}

void Graph::remove_dead_nodes() {
  const Tensors live = topological_order(outputs_);
  *this = moved(live, live);
}

void Graph::rewrite(const Rules& rules) {
  Successors successors;
  deepwell::rewrite(outputs_, rules, &successors);
  Tensors originals;
  Tensors rewritten;
  for (const Tensor& tensor : nodes_) {
    if (!successors.contains(tensor.id())) continue;
    originals.push_back(tensor);
    rewritten.push_back(successors.at(tensor.id()));
  }
  *this = moved(originals, rewritten);
}

Graph Graph::moved(const Tensors& originals, const Tensors& successors) const {
  Graph graph;
  Successors successor_of;
  for (std::size_t index = 0; index < originals.size(); ++index) {
    successor_of[originals[index].id()] = successors[index];
  }
  // Names first, so that no new node takes one of them.
  for (const auto& [name, tensor] : by_name_) {
    if (successor_of.contains(tensor.id())) graph.by_name_[name] = successor_of[tensor.id()];
  }
  for (const Tensor& original : originals) {
    const Tensor& successor = successor_of[original.id()];
    // Of nodes that have merged, the earliest gives its name. The others' still find it.
    if (!graph.names_.contains(successor.id())) graph.add(successor, name_of(original));
  }
  for (const Tensor& output : outputs_) {  // But an output keeps its own.
    const Tensor& successor = graph.outputs_.emplace_back(successor_of.at(output.id()));
    graph.bind(name_of(output), successor);
  }
  return graph;
}

void Graph::bind(const std::string& name, const Tensor& tensor) {
  by_name_[name] = tensor;
  if (names_.insert_or_assign(tensor.id(), name).second) nodes_.push_back(tensor);
}

std::string Graph::unused_name(const Tensor& tensor) const {
  const bool has_own = tensor->attributes.contains("name");
  std::string stem(has_own ? tensor->get<std::string>("name") : tensor->primitive->name);
  if (has_own && !contains(stem)) return stem;
  for (std::size_t number = nodes_.size();; ++number) {
    std::string name = fmt::format("{}_{}", stem, number);
    if (!contains(name)) return name;
  }
}

std::string format_node(const Graph& graph, const Tensor& node) {
  const std::string& name = graph.name_of(node);
  const bool is_plain_input = node.is(op::input) && node->get<std::string>("name") == name;
  return fmt::format("{} = {}({}){}: {}", name, node->primitive->name,
                     listed_names(graph, node->operands),
                     is_plain_input ? "" : format_as(node->attributes), node.type());
}

std::string format_as(const Graph& graph) {
  std::string text;
  for (const Tensor& node : graph.nodes()) text += format_node(graph, node) + "\n";
  return text + "return " + listed_names(graph, graph.outputs()) + "\n";
}

}  // namespace deepwell
