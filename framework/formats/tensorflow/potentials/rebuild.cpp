#include "deepwell/tensorflow/potentials/rebuild.h"

#include <algorithm>
#include <cmath>

#include "deepwell/tensorflow/potentials/descriptors.h"
#include "deepwell/tensorflow/potentials/heads.h"
#include "deepwell/tensorflow/potentials/probe.h"

namespace deepwell::tensorflow {
namespace {

/// Forces must be what DeePMD-kit's operations make of a gradient, with nothing added.
void check_derivatives(const FrozenGraph& graph) {
  NodeList open;
  for (const char* name : {"o_energy", "o_force", "o_virial"}) {
    if (const NodeDef* node = graph.definition.find(graph.named(name))) open.push_back(node);
  }
  std::set<const NodeDef*> seen{&graph.output()};
  while (!open.empty()) {
    const NodeDef& node = *open.back();
    open.pop_back();
    const std::string_view op = node.op;
    if (!seen.insert(&node).second || op.starts_with("Prod") || op.starts_with("SoftMin") ||
        op == "PairTab")
      continue;
    const bool passes_first = op == "Reshape" || op == "Identity" || op == "Sum" || op == "Cast";
    if (!passes_first && op != "Add" && op != "AddV2") {
      throw Error("node '{}' ({}) changes the energy or its derivatives, which is not implemented",
                  node.name, op);
    }
    for (const Port& input : node.inputs) {
      open.push_back(&graph.definition.at(input.node));
      if (passes_first) break;
    }
  }
}

void refuse_extensions(const FrozenGraph& graph) {
  if (const std::string modifier = graph.text(graph.prefix + "modifier_attr/type");
      !modifier.empty()) {
    throw Error("the modifier {:?} is not implemented", modifier);
  }
  const std::string spins = graph.named("spin_attr") + "/ntypes_spin";
  if (graph.definition.find(spins) != nullptr && graph.array(spins).item() > 0) {
    throw Error("TensorFlow's form of spin is not implemented");
  }
}

/// The constant of the graph that a measured number stands for, or else the number.
double nearest_constant(const FrozenGraph& graph, double measured) {
  double nearest = 1;
  for (const NodeDef* node : graph.with_operation("Const")) {
    const Array& numbers = node->get<StoredTensor>("value").numbers;
    if (numbers.size() > graph.type_count() || node->name.ends_with("bias")) continue;
    for (const double number : numbers.to_vector()) {
      if (std::abs(number - measured) < std::abs(nearest - measured)) nearest = number;
    }
  }
  return std::abs(nearest - measured) <= 1e-3 * std::abs(measured) ? nearest : measured;
}

/// Versions of DeePMD-kit add each type's constant, and apply a polar head's scale, in many places.
/// The first atom of each type tells them, and the others are left to check the result.
std::unique_ptr<Model> with_measured_constants(const FrozenGraph& graph, Blueprint blueprint,
                                               const Model& draft, const Probe& probe) {
  const std::vector<double> drafted = probe.outputs(draft);
  const std::int64_t width = draft.output().total.width;
  const Array offsets = draft.offsets().clone();
  Json& head = blueprint.settings["fitting_net"];
  std::vector<double> scales(graph.type_count(), 1.0);
  for (std::int64_t type = 0; type < graph.type_count(); ++type) {
    const std::vector<std::int32_t>& types = probe.frame().types;
    const std::int64_t first = (std::ranges::find(types, type) - types.begin()) * width;
    const auto ours = std::span(drafted).subspan(first, width);
    const auto theirs = std::span(probe.expected()).subspan(first, width);
    double& scale = scales[type];
    if (graph.kind() == "polar") {  // No constant is added off the diagonal.
      const int entry = std::ranges::max({1, 2, 5}, {}, [&](int at) { return std::abs(ours[at]); });
      if (ours[entry] != 0) scale = nearest_constant(graph, theirs[entry] / ours[entry]);
    }
    for (std::int64_t column = 0; graph.kind() != "dipole" && column < width; ++column) {
      const double rest = theirs[column] - scale * ours[column];
      if (std::abs(rest) <= probe.tolerance() / 100 || !std::isfinite(rest / scale)) continue;
      offsets.as<double>()[type * width + column] += rest / scale;
      if (head.contains("shift_diag")) head["shift_diag"] = true;
    }
    if (head.contains("atom_ener") && !head["atom_ener"][type].is_null()) {
      head["atom_ener"][type] = offsets.as<double>()[type];
    }
  }
  if (std::ranges::count(scales, 1) < graph.type_count()) head["scale"] = scales;
  blueprint.place("offsets", offsets);
  return blueprint.build();
}

void place_part(Blueprint& whole, std::size_t index, Model& part) {
  for (const auto& [path, array] : state_of(part))
    whole.place(fmt::format("models.{}.{}", index, path), array);
}

std::unique_ptr<Model> with_pair_table(const FrozenGraph& graph, Model& network) {
  const NodeList switches = graph.with_operation("SoftMinSwitch");
  const NodeList tables = graph.with_operation("PairTab");
  if (switches.size() != 1 || tables.size() != 1) {
    throw Error("a PairTab without one SoftMinSwitch is not implemented for frozen graphs");
  }
  const Array layout =
      graph.array(*tables[0], 0).converted(DType::float64);  // Start, step, pieces.
  if (layout.size() != 4) throw Error("'{}' has no valid tab_info", tables[0]->name);
  Blueprint whole;
  whole.settings = serialize(network.settings(), network).config;
  whole.settings.update({{"use_srtab", hint(graph.script(), "use_srtab", "table.txt")},
                         {"tab_pieces", layout.converted(DType::int64).as<std::int64_t>()[2]},
                         {"smin_alpha", switches[0]->get<double>("alpha")},
                         {"sw_rmin", switches[0]->get<double>("rmin")},
                         {"sw_rmax", switches[0]->get<double>("rmax")},
                         {"srtab_as_tensorflow", true}});
  // With srtab_add_bias, the table's energies get the offsets too, which are then the whole's.
  const auto is_sum = [](const NodeDef* user) { return user->op.starts_with("Add"); };
  if (std::ranges::any_of(graph.users(*tables[0]), is_sum)) {
    const Array bias =
        graph.array(graph.named("fitting_attr") + "/t_bias_atom_e").converted(DType::float64);
    whole.place("offsets", bias);
    const auto own = network.offsets().as<double>();
    std::ranges::transform(own, bias.as<double>(), own.begin(), std::minus());
  }
  place_part(whole, 0, network);
  whole.place("models.1.grid", layout.view({2}));
  whole.place("models.1.coefficients", graph.array(*tables[0], 1));
  return whole.build();
}

std::unique_ptr<Model> rebuild(const FrozenGraph& graph, const Json& type_map);

/// Its atomic energies are a sum over the stacked ones of its parts, times their weights.
const NodeDef* stack_of_parts(const FrozenGraph& graph) {
  const NodeDef* node = &graph.output();
  for (const char* expected : {"Sum", "Mul", "Pack"}) {
    node = &graph.source(*node, 0);
    if (node->op != expected) return nullptr;
  }
  return node;
}

std::unique_ptr<Model> rebuild_linear(const FrozenGraph& graph, const NodeDef& stack,
                                      const Json& type_map) {
  constexpr std::string_view kOutput = "o_atom_energy";
  constexpr std::size_t kLongestAffixes = 64;  // This bounds how deeply parts nest.
  Blueprint whole;
  const NodeDef& product = graph.source(graph.source(graph.output(), 0), 0);
  whole.settings = {{"type", "linear_ener"},
                    {"type_map", type_map},
                    {"weights", graph.array(product, 1).to_vector()}};
  for (std::size_t index = 0; index < stack.inputs.size(); ++index) {
    const NodeDef* output = &graph.definition.at(stack.inputs[index].node);
    // A frozen part hands on the output of the graph that it has loaded.
    if (output->op == "Identity" && output->inputs.at(0).node.ends_with(kOutput)) {
      output = &graph.definition.at(output->inputs[0].node);
    }
    const std::size_t at = output->name.find(kOutput);
    if (at == std::string::npos || output->name.size() <= graph.output().name.size() ||
        output->name.size() > kLongestAffixes) {
      throw Error("'{}' is not the output of a model", output->name);
    }
    const std::unique_ptr<Model> part = within(fmt::format("part {}", index), [&] {
      return rebuild(
          {graph.definition, output->name.substr(0, at), output->name.substr(at + kOutput.size())},
          type_map);
    });
    whole.settings["models"].push_back(serialize(part->settings(), *part).config);
    place_part(whole, index, *part);
  }
  return whole.build();
}

std::unique_ptr<Model> rebuild(const FrozenGraph& graph, const Json& type_map) {
  refuse_extensions(graph);
  check_operations(graph);
  if (const NodeDef* stack = stack_of_parts(graph)) return rebuild_linear(graph, *stack, type_map);
  if (graph.kind() == "ener") check_derivatives(graph);

  Blueprint blueprint;
  blueprint.settings["type_map"] = type_map;
  read_descriptor(graph, blueprint);
  read_head(graph, blueprint);
  const std::unique_ptr<Model> draft = blueprint.build();
  if (draft->type_count() != graph.type_count())
    throw Error("its tmap and its t_natoms differ in the number of types");
  const Probe probe(graph, *draft);
  std::unique_ptr<Model> model = with_measured_constants(graph, blueprint, *draft, probe);
  probe.check(*model);
  if (graph.with_operation("PairTab").empty() && graph.with_operation("SoftMinSwitch").empty())
    return model;
  return with_pair_table(graph, *model);
}

}  // namespace

bool is_potential(const GraphDef& definition) {
  return definition.find("t_natoms") != nullptr && definition.find("t_coord") != nullptr;
}

std::unique_ptr<Model> rebuild_potential(const GraphDef& definition) {
  if (!is_potential(definition)) {
    throw Error(
        "it is a TensorFlow graph, but not a whole DeePMD-kit model; `deepwell graph run` runs "
        "others");
  }
  const FrozenGraph graph(definition, "", "");
  const std::string names = graph.text("model_attr/tmap");
  std::vector<std::string_view> type_map = split(names, " ", EmptyParts::drop);
  // A model with slots by type may name more elements than it has slots for.
  if (std::ssize(type_map) > graph.type_count()) type_map.resize(graph.type_count());
  return rebuild(graph, type_map);
}

}  // namespace deepwell::tensorflow
