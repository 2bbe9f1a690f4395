#pragma once

#include "deepwell/tensorflow/potentials/frozen_graph.h"

namespace deepwell::tensorflow {

/// Adds `fitting_net`, and the offsets that the graph names. A polar head's scale is left at 1, and
/// each atom_ener at the offset, since the graph spells those in too many ways.
void read_head(const FrozenGraph& graph, Blueprint& blueprint);

}  // namespace deepwell::tensorflow
