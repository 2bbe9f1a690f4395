#include "deepwell/cli/graph_commands.h"

#include "deepwell/cli/flags/command_line.h"

namespace deepwell::cli {
namespace {

void add_feeds_and_fetches(CLI::App& command, std::vector<std::string>& feeds,
                           std::vector<std::string>& fetches) {
  command.add_option("--feed", feeds, "The value of a placeholder")
      ->option_text("NAME=FILE.npy ...");
  command
      .add_option("--fetch", fetches,
                  "The nodes to compute; by default, all that no other consumes")
      ->option_text("NODE[:OUTPUT] ...");
}

}  // namespace

void add_graph_commands(CommandLine& line) {
  line.add_group("graph", "Run a TensorFlow graph, or print a graph or a model's");

  const auto [runner, run] =
      line.add("graph run", "Run a GraphDef, and write its results", graph_run);
  runner.add_option("GRAPH", run.graph, "A GraphDef, binary or text")->required();
  add_feeds_and_fetches(runner, run.feeds, run.fetches);
  runner.add_option("-o,--output", run.output, "The folder that gets each NODE.npy");

  const auto [shower, show] = line.add(
      "graph show", "Print the nodes by module, with FLOPs, memory and the rules that fired",
      graph_show);
  shower.add_option("MODEL_OR_GRAPH", show.source.path, "A model file, or any GraphDef")
      ->required();
  shower.add_option("--stage", show.stage, "As it is traced, after the rules, or as it runs")
      ->check(CLI::IsMember({"traced", "rewritten", "fused"}));
  shower.add_flag("--dot", show.dot, "Write it for Graphviz");
  add_choices(shower, show.source);
  add_feeds_and_fetches(shower, show.feeds, show.fetches);
}

}  // namespace deepwell::cli
