#include "deepwell/tensorflow/graph_def.h"

#include <algorithm>
#include <set>
#include <utility>

#include "deepwell/base/text.h"

namespace deepwell::tensorflow {

DType DataType::dtype() const {
  if (!ours) throw Error("the type {} is not implemented", name);
  return *ours;
}

Port Port::parse(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return {std::string(text)};
  const std::optional<int> output = to_number<int>(text.substr(colon + 1));
  if (output.value_or(-1) < 0) throw Error("{:?} is neither NODE nor NODE:OUTPUT", text);
  return {std::string(text.substr(0, colon)), *output};
}

std::string format_as(const Port& port) {
  return port.output == 0 ? port.node : fmt::format("{}:{}", port.node, port.output);
}

GraphDef::GraphDef(std::vector<NodeDef> nodes) : nodes_(std::move(nodes)) {
  if (nodes_.empty()) throw Error("the graph has no nodes");
  const auto is_name = [](const std::string& text) {
    return !text.empty() && std::ranges::none_of(text, [](unsigned char letter) {
      return letter < ' ' || letter == '\x7f' || letter == ':';
    });
  };
  for (const NodeDef& node : nodes_) {
    if (!is_name(node.name) || !is_name(node.op)) {
      throw Error("the graph is damaged: node {} has the name {:?} and the operation {:?}",
                  positions_.size(), node.name, node.op);
    }
    if (!positions_.emplace(node.name, positions_.size()).second) {
      throw Error("two nodes have the name '{}'", node.name);
    }
  }
  for (const NodeDef& node : nodes_) {
    const auto check = [&](const std::string& source) {
      if (find(source) != nullptr) return;
      throw Error("node '{}' has the input {:?}, which is missing: the graph is cut off or damaged",
                  node.name, source);
    };
    for (const Port& input : node.inputs) check(input.node);
    std::ranges::for_each(node.control_inputs, check);
  }
  for (const NodeDef& node : nodes_) {
    if ((node.op != "Assign" && node.op != "AssignVariableOp") || node.inputs.size() != 2) continue;
    NodeDef& target = nodes_[positions_.at(node.inputs[0].node)];
    const bool is_variable = target.op.starts_with("Variable") || target.op == "VarHandleOp";
    if (is_variable && target.inputs.empty()) target.inputs.push_back(node.inputs[1]);
  }
}

const NodeDef* GraphDef::find(std::string_view name) const {
  const auto entry = positions_.find(name);
  return entry == positions_.end() ? nullptr : &nodes_[entry->second];
}

const NodeDef& GraphDef::at(std::string_view name) const {
  if (const NodeDef* node = find(name)) return *node;
  throw Error("the graph has no node named '{}'", name);
}

NodeList GraphDef::ancestors(const NodeList& roots, const std::vector<std::string>& cuts) const {
  enum class State : std::uint8_t { unseen, open, done };
  std::vector<State> states(nodes_.size(), State::unseen);
  const std::set<std::string> ends(cuts.begin(), cuts.end());
  std::vector<std::pair<const NodeDef*, std::size_t>> path;  // A node, and its next input.
  const auto enter = [&](const NodeDef& node) {
    State& state = states[&node - nodes_.data()];
    if (state == State::open) throw Error("the graph has a cycle through node '{}'", node.name);
    if (state == State::done) return;
    state = State::open;
    path.emplace_back(&node, 0);
  };

  NodeList order;
  for (const NodeDef* root : roots) {
    enter(*root);
    while (!path.empty()) {
      const NodeDef& node = *path.back().first;
      const std::size_t next = path.back().second++;
      const std::size_t values = node.inputs.size();
      // A loop's way back is no fault of the graph. It is refused as an operation that we lack.
      if (next == values + node.control_inputs.size() || node.op == "NextIteration" ||
          ends.contains(node.name)) {
        states[&node - nodes_.data()] = State::done;
        order.push_back(&node);
        path.pop_back();
      } else {
        enter(at(next < values ? node.inputs[next].node : node.control_inputs[next - values]));
      }
    }
  }
  return order;
}

GraphDef read_graph_def(const Path& path) {
  const std::string bytes = read_file(path);
  return within(path.string(), [&] { return parse_graph_def(bytes); });
}

}  // namespace deepwell::tensorflow
