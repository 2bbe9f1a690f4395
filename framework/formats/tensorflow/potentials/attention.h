#pragma once

#include "deepwell/tensorflow/potentials/frozen_graph.h"

namespace deepwell::tensorflow {

/// What is known of a DPA-1 descriptor once its embedding has been read.
struct AttentionContext {
  /// Of its scopes, and of its arrays in the model.
  std::string suffix, path;
  Json script;
  bool is_gated, has_exclusions;
};

/// Places the attention layers, and returns the settings for them, the type and the smoothing.
Json read_attention(const FrozenGraph& graph, const AttentionContext& context,
                    Blueprint& blueprint);

}  // namespace deepwell::tensorflow
