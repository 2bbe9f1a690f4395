#include "deepwell/tensorflow/import.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <unordered_set>

#include "deepwell/base/allowance.h"
#include "deepwell/graph/scope.h"

namespace deepwell::tensorflow {
namespace {

/// Indices are int32.
constexpr std::int64_t kMostElements = std::numeric_limits<std::int32_t>::max();

bool is_placeholder(const NodeDef& node) { return node.op.starts_with("Placeholder"); }

std::vector<std::string> names_of(const Feeds& feeds) {
  std::vector<std::string> names;
  names.reserve(feeds.inputs.size());
  for (const auto& [name, value] : feeds.inputs) names.push_back(name);
  return names;
}

/// About the bytes of its binary file.
std::uintmax_t stored_size(const GraphDef& definition) {
  std::uintmax_t size = 0;
  for (const NodeDef& node : definition.nodes()) {
    size += node.name.size() + node.op.size();
    for (const auto& [key, value] : node.attributes) {
      const auto* tensor = std::get_if<StoredTensor>(&value);
      size += key.size() + (tensor == nullptr ? 0 : tensor->numbers.bytes().size());
    }
  }
  return size;
}

/// What a node needs and we lack, or nothing.
std::string lacking(const NodeDef& node, const Operations& operations) {
  if (operations.find(node.op) == nullptr) return node.op;
  for (const auto& [key, value] : node.attributes) {
    const auto* type = std::get_if<DataType>(&value);
    if (type == nullptr || type->ours || type->name == "DT_RESOURCE") continue;
    // Graphs describe themselves in text constants, which nothing computes with.
    if (type->name != "DT_STRING" || node.op != "Const") return node.op + " of " + type->name;
  }
  return "";
}

void check_fits(const NodeDef& placeholder, const Array& value) {
  const DType dtype = placeholder.get<DataType>("dtype").dtype();
  const std::optional<Integers> lengths = placeholder.get("shape", PartialShape()).lengths;
  const auto fits = [](std::int64_t length, std::int64_t fed) {
    return length == -1 || length == fed;
  };
  if (dtype == value.dtype() && (!lengths || std::ranges::equal(*lengths, value.dims(), fits)))
    return;
  throw Error("it takes {}[{}], and is fed {}{}", dtype,
              fmt::join(lengths.value_or(Integers()), ", "), value.dtype(), value.dims());
}

/// The attribute T is the type of a node's main input.
void check_declared_type(const NodeDef& node, const Tensors& inputs) {
  const auto entry = node.attributes.find("T");
  const auto* type =
      entry == node.attributes.end() ? nullptr : std::get_if<DataType>(&entry->second);
  const auto has_it = [&](const Tensor& input) {
    return !input.defined() || input.dtype() == type->ours;
  };
  if (type != nullptr && !inputs.empty() && std::ranges::none_of(inputs, has_it)) {
    throw Error("it is declared for {}, and given {}", type->name, inputs[0].type());
  }
}

/// One attempt at an import, with what earlier ones have found out about the extents.
class Importer {
 public:
  Importer(const ImportSettings& settings, const std::vector<Equality>& equalities)
      : settings_(settings), extents_(settings.known, equalities) {}

  void add(const NodeDef& node) {
    const std::size_t slash = node.name.rfind('/');
    std::optional<Scope> scope;
    if (slash != std::string::npos) scope.emplace(node.name.substr(0, slash));
    Tensors& outputs = outputs_[node.name] =
        within(fmt::format("node '{}' ({})", node.name, node.op), [&] { return convert(node); });
    for (int index = 0; index < std::ssize(outputs); ++index) {
      if (outputs[index].defined()) name(outputs[index], format_as(Port{node.name, index}));
    }
    if (!node.control_inputs.empty()) result_.control_inputs[node.name] = node.control_inputs;
    if (outputs.size() == 1 && outputs[0].defined() && is_weight(node, outputs[0])) {
      result_.weights.push_back(node.name);
    }
  }

  void add_output(const Port& port) {
    if (!at(port).defined()) throw Error("'{}' is text, which is not implemented", port);
    result_.graph.add_output(at(port));
    result_.outputs.push_back(format_as(port));
  }

  /// All of the node's numeric outputs.
  void add_outputs(const NodeDef& node) {
    const Tensors& outputs = outputs_.at(node.name);
    for (int index = 0; index < std::ssize(outputs); ++index) {
      if (outputs[index].defined()) add_output({node.name, index});
    }
  }

  ImportedGraph finish() {
    result_.derived = extents_.derived();
    return std::move(result_);
  }

 private:
  static bool is_weight(const NodeDef& node, const Tensor& value) {
    if (!is_floating(value.dtype())) return false;
    if (value.is(op::variable)) return value->get<std::string>("name") == node.name;
    return node.op == "Const" && value.is(op::constant) && value.rank() > 0;
  }

  const Tensor& at(const Port& port) const {
    const Tensors& outputs = outputs_.at(port.node);
    if (port.output >= std::ssize(outputs)) {
      throw Error("'{}' has no output {}", port.node, port.output);
    }
    return outputs[port.output];
  }

  Tensors convert(const NodeDef& node) {
    if (const auto fed = settings_.known.inputs.find(node.name);
        fed != settings_.known.inputs.end()) {
      if (is_placeholder(node)) check_fits(node, fed->second);
      return {input(node.name, fed->second.dtype(), Shape(fed->second.dims()))};
    }
    Tensors inputs;
    inputs.reserve(node.inputs.size());
    for (const Port& port : node.inputs) inputs.push_back(at(port));
    check_declared_type(node, inputs);
    Operation operation(node, inputs, extents_);
    Tensors outputs = (*settings_.operations->find(node.op))(operation);
    operation.check_inputs_used();
    for (Tensor& output : outputs) {
      if (!output.defined()) continue;
      std::int64_t count = 1;  // Even an empty tensor must have lengths that can be multiplied.
      for (const Extent& extent : output.shape()) {
        const std::int64_t length = std::max<std::int64_t>(extent.factor(), 1);
        if (length > kMostElements / count) throw Error("{} is too large", output.type());
        count *= length;
      }
      output = cast(output, output.dtype());  // Nothing in TensorFlow's graphs is weak.
    }
    return outputs;
  }

  void name(const Tensor& tensor, const std::string& own) {
    int number = 0;
    const auto is_named = [&](const Tensor& node) { return named_.contains(node.id()); };
    for (const Tensor& step : topological_order({&tensor, 1}, is_named)) {
      named_.insert(step.id());
      if (step.id() != tensor.id()) result_.graph.add(step, fmt::format("{}#{}", own, ++number));
    }
    result_.graph.add(tensor, own);
  }

  const ImportSettings& settings_;
  Extents extents_;
  std::map<std::string, Tensors> outputs_;
  std::unordered_set<const Node*> named_;
  ImportedGraph result_;
};

NodeList unconsumed(const GraphDef& definition) {
  std::set<std::string_view> consumed;
  for (const NodeDef& node : definition.nodes()) {
    for (const Port& input : node.inputs) consumed.insert(input.node);
    consumed.insert(node.control_inputs.begin(), node.control_inputs.end());
  }
  NodeList nodes;
  for (const NodeDef& node : definition.nodes()) {
    if (!consumed.contains(node.name)) nodes.push_back(&node);
  }
  return nodes;
}

/// Gives the extent that value, if it has just one symbol that is not bound.
void solve(const Extent& extent, std::int64_t value, Bindings& bindings) {
  Extent rest = extent;
  for (const std::string& symbol : extent.symbols()) {
    if (bindings.contains(symbol)) rest = rest.substituted(symbol, bindings.at(symbol));
  }
  if (rest.symbols().size() == 1) bindings[rest.symbols()[0]] = value / rest.factor();
}

}  // namespace

Feeds ImportedGraph::completed(Feeds feeds) const {
  const auto solve_inputs = [&] {
    for (const Tensor& input : graph.inputs()) {
      const auto fed = feeds.inputs.find(input->get<std::string>("name"));
      if (fed == feeds.inputs.end() || fed->second.dims().rank() != input.rank()) continue;
      for (int axis = 0; axis < input.rank(); ++axis) {
        solve(input.extent(axis), fed->second.dims()[axis], feeds.extents);
      }
    }
  };
  solve_inputs();
  for (const auto& [extent, formula] : derived) {
    const Extent value = evaluate_on_cpu(cast(formula, DType::int64), feeds).as<std::int64_t>()[0];
    solve(extent, value.value(), feeds.extents);
    solve_inputs();
    if (value != extent.value(feeds.extents)) {
      throw Error("the inputs do not fit the graph: {} must be both {} and {}", extent, value,
                  extent.value(feeds.extents));
    }
  }
  return feeds;
}

std::vector<Array> ImportedGraph::run(const Feeds& feeds) const {
  for (const Tensor& input : Graph(graph.outputs()).inputs()) {
    const auto& name = input->get<std::string>("name");
    if (!feeds.inputs.contains(name)) throw Error("the input '{}' was not fed", name);
  }
  return run_within_memory(graph.outputs(), completed(feeds));
}

void check_supported(const NodeList& nodes, const Operations& operations) {
  constexpr std::size_t kMostListed = 100;
  std::map<std::string, std::vector<std::string_view>> nodes_by_need;
  for (const NodeDef* node : nodes) {
    const std::string need = lacking(*node, operations);
    if (!need.empty()) nodes_by_need[need].emplace_back(node->name);
  }
  std::string list;
  for (const auto& [need, names] : nodes_by_need) {
    const std::size_t listed = std::min(names.size(), kMostListed);
    list += fmt::format("{} {} at {}", list.empty() ? "" : ";", need,
                        fmt::join(std::span(names).first(listed), ", "));
    if (listed < names.size()) list += fmt::format(" and {} more", names.size() - listed);
  }
  if (!list.empty()) throw Error("these operations are not implemented:{}", list);
}

ImportedGraph import_graph(const GraphDef& definition, const ImportSettings& settings) {
  NodeList roots;
  roots.reserve(definition.nodes().size());
  for (const std::string& name : settings.outputs)
    roots.push_back(&definition.at(Port::parse(name).node));
  if (roots.empty()) {
    for (const NodeDef& node : definition.nodes()) roots.push_back(&node);
  }
  const NodeList nodes = definition.ancestors(roots, names_of(settings.known));
  NodeList computed = nodes;
  std::erase_if(computed,
                [&](const NodeDef* node) { return settings.known.inputs.contains(node->name); });
  check_supported(computed, *settings.operations);

  constexpr std::size_t kMostEqualities = 256;
  for (std::vector<Equality> equalities; equalities.size() < kMostEqualities;) {
    try {
      Allowance allowance(stored_size(definition));
      const ArrayAccount account(&allowance);
      Importer importer(settings, equalities);
      for (const NodeDef* node : nodes) importer.add(*node);
      for (const std::string& name : settings.outputs) importer.add_output(Port::parse(name));
      for (const NodeDef* node : settings.outputs.empty() ? unconsumed(definition) : NodeList()) {
        importer.add_outputs(*node);
      }
      return importer.finish();
    } catch (const Equality& equality) {
      equalities.push_back(equality);
    }
  }
  throw Error("the graph has too many unknown lengths; its inputs need values");
}

}  // namespace deepwell::tensorflow
