#pragma once

#include "deepwell/tensorflow/potentials/frozen_graph.h"

namespace deepwell::tensorflow {

/// One of DeePMD-kit's stacks of layers, as a frozen graph holds it.
struct StoredNetwork {
  struct Layer {
    const NodeDef* matrix;
    Array weight;  // [inputs, outputs]
    std::optional<Array> bias, timestep;
  };

  /// The variables SCOPE/matrix_1ENDING, SCOPE/bias_1ENDING and so on. Nothing if it lacks them.
  static std::optional<StoredNetwork> embedding(const FrozenGraph& graph, const std::string& scope,
                                                const std::string& ending);
  /// The scopes layer_0ENDING and so on, and final_layerENDING.
  static std::optional<StoredNetwork> fitting(const FrozenGraph& graph, const std::string& ending);

  std::int64_t inputs() const { return layers.front().weight.dims()[0]; }
  std::int64_t outputs() const { return layers.back().weight.dims()[1]; }

  /// neuron, resnet_dt, activation_function and precision.
  Json settings(const Json& script) const;
  /// As a member of the Mlp whose layers are at PATH.layers.
  void place(Blueprint& blueprint, const std::string& path, std::int64_t member = 0) const;

  std::vector<Layer> layers;
  bool has_output_layer = false;
  /// Of the hidden layers. Empty if there are none.
  std::string activation;
};

std::string precision_name(DType dtype);

}  // namespace deepwell::tensorflow
