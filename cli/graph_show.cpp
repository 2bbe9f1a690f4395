#include "deepwell/cli/graph_commands.h"
#include "deepwell/cli/graph_listing.h"
#include "deepwell/cli/model_source.h"
#include "deepwell/formats/checkpoints.h"
#include "deepwell/graph/projections.h"
#include "deepwell/tensorflow/import.h"
#include "deepwell/tensorflow/potentials/rebuild.h"

namespace deepwell::cli {
namespace {

/// A graph before any rule, and inputs to count its costs for.
struct Traced {
  Graph graph;
  Feeds feeds;
  std::string sample;
  /// Those that a model applies before it takes gradients.
  std::map<std::string, std::int64_t> rules;
};

/// 216 atoms on a cubic lattice, as dense as water, with the types in turn.
Frame sample_frame(const Model& model) {
  constexpr int kSide = 6;
  constexpr double kSpacing = 2.15;  // Å
  Frame frame{.cell = {.periodic = {true, true, true}}, .origin = "the sample"};
  for (int axis = 0; axis < 3; ++axis) frame.cell.vectors[axis][axis] = kSide * kSpacing;
  for (int atom = 0; atom < kSide * kSide * kSide; ++atom) {
    frame.types.push_back(static_cast<std::int32_t>(atom % model.type_count()));
    for (int site = atom; double& coordinate : frame.positions.emplace_back()) {
      coordinate = kSpacing * (site % kSide);
      site /= kSide;
    }
  }
  for (const Field& field : model.input_fields()) {
    frame.fields[field.name].assign(field.width * (field.per_atom ? frame.size() : 1), 1);
  }
  return frame;
}

/// With the forces and the virial, as an Evaluator without tables has it.
Traced trace_model(Model& model, bool applies_rules) {
  const Batch batch;
  Tensor outputs = model.atom_outputs(batch);
  RuleLog log;
  if (applies_rules) outputs = rewrite({outputs}, early_projections())[0];
  Traced traced{.sample = "a lattice as dense as water", .rules = log.counts};
  for_each_parameter(model, [&](const std::string& path, const Parameter& parameter) {
    traced.graph.add(parameter.stored(), path);
  });
  for (const auto& [field, value] : model.observe(batch, outputs))
    traced.graph.add_output(value, field.name);
  traced.graph.remove_dead_nodes();
  const Frame frame = sample_frame(model);
  traced.feeds =
      BatchBuilder(batch, {model.types(), model.input_fields()}).build(std::array{&frame});
  return traced;
}

Traced trace(const GraphShowArguments& arguments) {
  const Path path = find_model(arguments.source.path);
  const bool has_choices = !arguments.feeds.empty() || !arguments.fetches.empty();
  if (tensorflow::looks_like_graph_def(read_file(path, tensorflow::kTellingBytes))) {
    const tensorflow::GraphDef definition = tensorflow::read_graph_def(path);
    if (has_choices || !tensorflow::is_potential(definition)) {
      const Feeds feeds = read_feeds(definition, arguments.feeds);
      return {
          within(path.string(),
                 [&] {
                   return tensorflow::import_graph(definition, {arguments.fetches, feeds}).graph;
                 }),
          feeds, "unknown lengths of 1, where --feed would give others"};
    }
  }
  if (has_choices) throw Error("--feed and --fetch are for TensorFlow graphs");
  return trace_model(*open_model(arguments.source).model, arguments.stage != "traced");
}

/// The lowered graph. Its inputs, weights and outputs keep their names.
Graph lowered_with_names(const Graph& traced, const Tensors& lowered) {
  Graph graph;
  std::unordered_map<const Node*, std::string> names;
  for (const Tensor& node : traced.nodes()) names[node.id()] = traced.name_of(node);
  for (std::size_t index = 0; index < lowered.size(); ++index) {
    const std::string& name = traced.name_of(traced.outputs()[index]);
    // An output that repeats an input or another output has become a copy.
    const bool is_copy = lowered[index].is(op::broadcast) &&
                         lowered[index].shape() == lowered[index]->operands[0].shape();
    names[lowered[index].id()] = is_copy ? fmt::format("{}#copy{}", name, index) : name;
  }
  for (const Tensor& node : topological_order(lowered)) {
    const auto name = names.find(node.id());
    const bool is_free = name != names.end() && !graph.contains(name->second);
    graph.add(node, is_free ? name->second : fmt::format("%{}", graph.nodes().size()));
  }
  for (const Tensor& output : lowered) graph.add_output(output);
  return graph;
}

}  // namespace

void graph_show(const GraphShowArguments& arguments) {
  const Traced traced = trace(arguments);
  RuleLog log;
  log.counts = traced.rules;
  const Schedule schedule = make_schedule(traced.graph.outputs());

  Listing listing{.graph = traced.graph, .sample = traced.sample};
  if (arguments.stage != "traced") listing.rules = log.counts;
  if (arguments.stage == "rewritten") listing.graph.rewrite();
  if (arguments.stage == "fused") {
    listing.graph = lowered_with_names(traced.graph, schedule.results);
    listing.fused = schedule;
  }
  for (const Tensor& node : traced.graph.nodes()) {
    for (const Extent& extent : node.shape()) {
      for (const std::string& symbol : extent.symbols()) listing.extents[symbol] = -1;
    }
  }
  infer_extents(traced.graph.inputs(), traced.feeds, listing.extents);
  for (auto& [symbol, value] : listing.extents) value = std::abs(value);
  listing.memory = planned_memory(schedule, listing.extents);
  fmt::print("{}", arguments.dot ? as_dot(listing) : as_text(listing));
}

}  // namespace deepwell::cli
