#pragma once

#include "deepwell/potential/model.h"
#include "deepwell/tensorflow/graph_def.h"

namespace deepwell::tensorflow {

/// Whether DeePMD-kit made the graph.
bool is_potential(const GraphDef& definition);

/// The native model that computes what a frozen DeePMD-kit graph does.
///
/// Settings and weights are read from the graph itself. Its training script, if it has one, only
/// gives the options that leave no trace there. Both are then run on a sample of atoms, and unless
/// they agree, this throws.
std::unique_ptr<Model> rebuild_potential(const GraphDef& definition);

}  // namespace deepwell::tensorflow
