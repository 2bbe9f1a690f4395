#pragma once

#include "deepwell/tensorflow/potentials/frozen_graph.h"

namespace deepwell::tensorflow {

/// A cluster with several atoms of each type, on which a graph is run as it stands and compared
/// with the model that was read from it.
class Probe {
 public:
  /// The model tells the cutoff, and the inputs that a frame needs.
  Probe(const FrozenGraph& graph, const Model& model);

  const Frame& frame() const { return frame_; }
  /// [atom, width]: the graph's outputs, with zeros for the types that have none. A pair table is
  /// left out.
  const std::vector<double>& expected() const { return expected_; }
  /// The same from a model.
  std::vector<double> outputs(const Model& model) const;
  /// What rounding explains of a difference between the two.
  double tolerance() const { return tolerance_; }

  /// Throws unless they agree, and says where they part.
  void check(const Model& model) const;

 private:
  Array run_graph(const std::string& node) const;
  std::vector<double> run_model(const Model& model, bool descriptor) const;

  const FrozenGraph& graph_;
  Frame frame_;
  std::vector<double> expected_;
  double tolerance_ = 0;
};

/// Throws, with the operations and nodes, if any are foreign to the models that are implemented.
void check_operations(const FrozenGraph& graph);

}  // namespace deepwell::tensorflow
