#pragma once

#include "deepwell/graph/graph.h"
#include "deepwell/tensorflow/extents.h"
#include "deepwell/tensorflow/operations.h"

namespace deepwell::tensorflow {

struct ImportSettings {
  /// Each is "NODE" or "NODE:OUTPUT". Only what they depend on is imported. Without any, all is,
  /// and the outputs are the nodes that no other consumes.
  std::vector<std::string> outputs;
  /// Values for some nodes, which then are inputs. The graph is made for their shapes and, where a
  /// shape follows from them, for their numbers. Other placeholders keep their unknown lengths.
  Feeds known;
  const Operations* operations = &Operations::standard();
};

struct ImportedGraph {
  /// Each node has its name from TensorFlow, with ":OUTPUT" for outputs after the first. Those
  /// that a mapping needs on the way are "NODE#NUMBER".
  Graph graph;
  /// The names of graph.outputs().
  std::vector<std::string> outputs;
  /// The floating-point variables, and the constants of that kind with an axis. See GraphModule.
  std::vector<std::string> weights;
  /// By node, those that TensorFlow runs before it. Without side effects, that changes no result.
  std::map<std::string, std::vector<std::string>> control_inputs;
  std::vector<DerivedExtent> derived;

  /// With every extent that the inputs determine. A Program needs that if any are `derived`.
  Feeds completed(Feeds feeds) const;
  /// Compiles the graph as it is now, and runs it once.
  std::vector<Array> run(const Feeds& feeds) const;
};

/// Throws one error that lists each operation without a mapping, and each dtype that we lack, with
/// their nodes.
void check_supported(const NodeList& nodes, const Operations& operations);

ImportedGraph import_graph(const GraphDef& definition, const ImportSettings& settings = {});

}  // namespace deepwell::tensorflow
