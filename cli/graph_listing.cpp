#include "deepwell/cli/graph_listing.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "deepwell/runtime/lowering.h"

namespace deepwell::cli {
namespace {

struct Group {
  std::string title;
  Tensors nodes;
  double flops = 0;
};

/// "1.23 M", to which a unit is added.
std::string with_prefix(double amount) {
  std::string_view prefixes = " kMGTP";
  for (; amount >= 999.5 && prefixes.size() > 1; prefixes.remove_prefix(1)) amount /= 1000;
  return fmt::format("{:.3g} {}", amount, prefixes[0] == ' ' ? "" : prefixes.substr(0, 1));
}

std::string module_of(const Tensor& tensor) {
  return std::string(tensor->scope.empty() ? "(none)" : tensor->scope);
}

std::vector<Group> with_flops(std::vector<Group> groups, const Bindings& extents) {
  for (Group& group : groups) {
    for (const Tensor& node : group.nodes) group.flops += flop_count(node.node(), extents);
  }
  return groups;
}

std::vector<Group> by_module(const Listing& listing) {
  std::vector<Group> groups;
  std::map<std::string, std::size_t> positions;
  for (const Tensor& node : listing.graph.nodes()) {
    const auto [position, is_new] = positions.try_emplace(module_of(node), groups.size());
    if (is_new) groups.push_back({"module " + position->first});
    groups[position->second].nodes.push_back(node);
  }
  return with_flops(groups, listing.extents);
}

/// An alias, such as a reshape, runs in no stage, and is listed with what it stands for. A node
/// that runs in several is listed in the first.
std::vector<Group> by_stage(const Listing& listing) {
  std::vector<Group> groups{{"inputs and stored values"}};
  std::unordered_map<const Node*, std::size_t> positions;
  for (const Stage& stage : listing.fused.value().stages) {
    std::vector<std::string> modules;
    for (const Instruction& instruction : stage.instructions) {
      positions.try_emplace(instruction.tensor.id(), groups.size());
      if (std::ranges::count(modules, module_of(instruction.tensor)) == 0)
        modules.push_back(module_of(instruction.tensor));
    }
    groups.push_back(
        {fmt::format("stage {}{}, module {}", groups.size(),
                     stage.rows ? fmt::format(", fused over tiles of {} rows", *stage.rows) : "",
                     fmt::join(modules, ", "))});
  }
  for (const Tensor& node : listing.graph.nodes())
    groups[positions[owner(node).id()]].nodes.push_back(node);
  return with_flops(groups, listing.extents);
}

std::vector<Group> groups_of(const Listing& listing) {
  return listing.fused ? by_stage(listing) : by_module(listing);
}

std::string heading(const Group& group) {
  return fmt::format("{}: {} nodes, {}FLOPs", group.title, group.nodes.size(),
                     with_prefix(group.flops));
}

std::string summary(const Listing& listing) {
  Group all{"in all", listing.graph.nodes()};
  std::string text;
  for (const Group& group : by_module(listing)) {
    text += heading(group) + "\n";
    all.flops += group.flops;
  }
  const auto size = [](std::int64_t bytes) {
    return with_prefix(static_cast<double>(bytes)) + "B";
  };
  const PlannedMemory& memory = listing.memory;
  text += fmt::format(
      "{}\nplanned memory: {} (arena {}, weights and constants {}, inputs {}, results {})\n",
      heading(all), size(memory.total()), size(memory.arena), size(memory.stored),
      size(memory.inputs), size(memory.results));
  if (!listing.extents.empty()) {
    text += fmt::format("counted for {}:", listing.sample);
    for (const auto& [symbol, value] : listing.extents)
      text += fmt::format(" {}={}", symbol, value);
    text += "\n";
  }
  text += listing.rules.empty() ? "rules that fired: none\n" : "rules that fired:\n";
  for (const auto& [rule, count] : listing.rules) text += fmt::format("{:7} x {}\n", count, rule);
  return text;
}

/// As a string of Graphviz. Names come from files, so anything but printable ASCII becomes '?'.
std::string dot_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') quoted += '\\';
    quoted += letter == '\n'  ? "\\l"
              : letter == '&' ? "&amp;"
                              : std::string(1, letter >= ' ' && letter <= '~' ? letter : '?');
  }
  return quoted + '"';
}

}  // namespace

std::string as_text(const Listing& listing) {
  const Graph& graph = listing.graph;
  std::string text;
  for (const Group& group : groups_of(listing)) {
    text += heading(group) + "\n";
    for (const Tensor& node : group.nodes) text += fmt::format("  {}\n", format_node(graph, node));
  }
  for (const Tensor& output : graph.outputs())
    text += fmt::format("output {}\n", graph.name_of(output));
  return text + "\n" + summary(listing);
}

std::string as_dot(const Listing& listing) {
  const Graph& graph = listing.graph;
  std::unordered_map<const Node*, std::size_t> numbers;
  for (const Tensor& node : graph.nodes()) numbers.emplace(node.id(), numbers.size());
  std::string text = fmt::format("digraph deepwell {{\n  label={};\n  node [shape=box];\n",
                                 dot_string(summary(listing)));
  for (int index = 0; const Group& group : groups_of(listing)) {
    text += fmt::format("  subgraph cluster_{} {{\n    label={};\n", index++,
                        dot_string(heading(group)));
    for (const Tensor& node : group.nodes) {
      const bool is_output = std::ranges::count(graph.outputs(), node.id(), &Tensor::id) > 0;
      text += fmt::format("    n{} [label={}{}];\n", numbers.at(node.id()),
                          dot_string(fmt::format("{}\n{}: {}\n", graph.name_of(node),
                                                 node->primitive->name, node.type())),
                          is_output ? ", peripheries=2" : "");
    }
    text += "  }\n";
  }
  for (const Tensor& node : graph.nodes()) {
    for (const Tensor& operand : node->operands)
      text += fmt::format("  n{} -> n{};\n", numbers.at(operand.id()), numbers.at(node.id()));
  }
  return text + "}\n";
}

}  // namespace deepwell::cli
