#include "deepwell/tensorflow/potentials/frozen_graph.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "deepwell/tensorflow/import.h"

namespace deepwell::tensorflow {
namespace {

NodeList matching(const NodeList& nodes, std::string NodeDef::* field, std::string_view start) {
  NodeList found;
  std::ranges::copy_if(nodes, std::back_inserter(found),
                       [&](const NodeDef* node) { return (node->*field).starts_with(start); });
  return found;
}

const NodeDef& atomic_output(const FrozenGraph& graph) {
  const std::string& kind = graph.kind();
  if (kind == "ener") return graph.definition.at(graph.named("o_atom_energy"));
  if (kind == "dipole" || kind == "polar") return graph.definition.at(graph.named("o_" + kind));
  if (kind != "dos") throw Error("the model_type {:?} is not implemented", kind);
  const NodeDef* by_atom = graph.definition.find(graph.named("o_atom_dos"));
  return by_atom != nullptr ? *by_atom : graph.definition.at(graph.named("o_dos"));
}

}  // namespace

FrozenGraph::FrozenGraph(const GraphDef& definition, std::string prefix, std::string suffix)
    : definition(definition),
      prefix(std::move(prefix)),
      suffix(std::move(suffix)),
      kind_(text(named("model_attr") + "/model_type")) {
  if (kind_.empty()) kind_ = "ener";  // Before version 1, there was no other.
  nodes_ = definition.ancestors({&atomic_output(*this)});
  // Freezing drops the attributes of a part, but not its placeholder for the counts of atoms.
  const std::optional<Integers> counts =
      definition.at("t_natoms").get<PartialShape>("shape").lengths;
  type_count_ = counts && counts->size() == 1 ? counts->front() - 2 : 0;
  if (type_count_ < 1 || type_count_ > kMaxTypes) {
    throw Error("t_natoms does not tell a number of types from 1 to {}", kMaxTypes);
  }
  for (const NodeDef* node : nodes_) {
    names_.insert(node->name);
    for (std::size_t input = 0; node->op != "Identity" && input < node->inputs.size(); ++input) {
      users_.emplace(source(*node, input).name, node);
    }
  }
}

NodeList FrozenGraph::below(std::string_view start) const {
  return matching(nodes_, &NodeDef::name, start);
}

NodeList FrozenGraph::with_operation(std::string_view start) const {
  return matching(nodes_, &NodeDef::op, start);
}

NodeList FrozenGraph::users(const NodeDef& node) const {
  NodeList found;
  for (auto [entry, end] = users_.equal_range(node.name); entry != end; ++entry)
    found.push_back(entry->second);
  return found;
}

const NodeDef& FrozenGraph::source(const NodeDef& node, std::size_t input) const {
  if (input >= node.inputs.size()) throw Error("node '{}' ({}) lacks an input", node.name, node.op);
  const NodeDef* found = &definition.at(node.inputs[input].node);
  for (std::size_t steps = 0; found->op == "Identity" && !found->inputs.empty(); ++steps) {
    if (steps > definition.nodes().size())
      throw Error("the graph has a cycle through node '{}'", found->name);
    found = &definition.at(found->inputs[0].node);
  }
  return *found;
}

Array FrozenGraph::array(const std::string& name) const {
  constexpr std::int64_t kMostComputed = 1 << 24;
  const ImportedGraph imported = import_graph(definition, {.outputs = {name}});
  const Tensor& value = imported.graph.outputs()[0];
  if (value.is(op::constant)) return stored_array(value);
  if (!imported.graph.inputs().empty() || value.shape().count().value() > kMostComputed) {
    throw Error("node '{}' is not a constant of a plausible size, but {}", name, value.type());
  }
  return imported.run({})[0];
}

Array FrozenGraph::array(const NodeDef& node, std::size_t input) const {
  return array(source(node, input).name);
}

Integers FrozenGraph::integers(const std::string& name) const {
  const Array numbers = array(name).converted(DType::int64);
  return {numbers.as<std::int64_t>().begin(), numbers.as<std::int64_t>().end()};
}

std::string FrozenGraph::text(const std::string& name) const {
  const NodeDef* node = definition.find(name);
  if (node == nullptr) return "";
  const std::vector<std::string>& strings =
      within(name, [&] { return &node->get<StoredTensor>("value"); })->strings;
  return strings.empty() ? "" : strings[0];
}

Json FrozenGraph::script() const {
  constexpr int kMaxDepth = 16;
  const auto is_shallow = [](int depth, Json::parse_event_t, Json&) { return depth <= kMaxDepth; };
  const Json whole = Json::parse(text(named("train_attr") + "/training_script"), is_shallow,
                                 /*allow_exceptions=*/false);
  return whole.contains("model") ? whole.at("model") : Json();
}

Json hint(const Json& script, const char* key, const Json& fallback) {
  if (!script.contains(key)) return fallback;
  const Json& value = script.at(key);
  const bool both_count = value.is_number_integer() && fallback.is_number_integer();
  return both_count || value.type() == fallback.type() ? value : fallback;
}

void Blueprint::place(const std::string& path, Array array, std::int64_t member) {
  placements_.push_back({path, std::move(array), member});
}

std::unique_ptr<Model> Blueprint::build() const {
  ModelSettings declared;
  Options::read(settings, [&](Options& options) { declared.declare(options); }, "model");
  std::unique_ptr<Model> model = declared.build();
  for_each_parameter(*model, [](const std::string&, const Parameter& parameter) {
    if (!parameter.is_buffer()) std::ranges::fill(parameter.array().bytes(), std::byte{0});
  });
  const State state = state_of(*model);
  for (const auto& [path, array, member] : placements_) {
    const auto target = state.find(path);
    if (target == state.end())
      throw Error("the graph has a {}, for which its model has no place", path);
    const Dims& dims = target->second.dims();
    const bool is_whole = member == 0 && array.size() == dims.count();
    if (!is_whole && array.size() != dims.count(1)) {
      throw Error("the graph's {} has shape {}, but its other parts imply {}", path, array.dims(),
                  dims);
    }
    target->second.view(array.dims(), member * array.size()).assign(array);
  }
  return model;
}

}  // namespace deepwell::tensorflow
