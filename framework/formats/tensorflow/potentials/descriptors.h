#pragma once

#include "deepwell/tensorflow/potentials/frozen_graph.h"

namespace deepwell::tensorflow {

/// Adds `descriptor`, and `type_embedding` if the model has one.
void read_descriptor(const FrozenGraph& graph, Blueprint& blueprint);

}  // namespace deepwell::tensorflow
