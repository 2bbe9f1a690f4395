#pragma once

#include <map>

#include "deepwell/base/files.h"
#include "deepwell/train/task.h"

namespace deepwell::cli {

/// With the fields that the input's model and loss need, and with the types as the files have them.
TrainingData read_data(const TrainingInput& input, const Path& input_path);

/// By cutoff.
using NeighborCounts = std::map<double, NeighborStatistics>;

/// For each of the model's lists. It also finds unusable frames now, and not hours into the run.
/// The processes take the frames in turn.
NeighborCounts count_neighbors(const ModelSettings& settings, const TrainingData& data,
                               Exchange& exchange);

/// Raises `counts` to cover `more`.
void cover(NeighborCounts& counts, const NeighborCounts& more);

/// Throws or warns if a list that should hold all neighbours has too few slots. The batches alone
/// would not do: a run may never draw the frame, or only in a process whose log nobody reads.
void check_capacity(const Model& model, const NeighborCounts& counts, Overflow overflow);

/// Warns of the elements whose offsets the training data cannot give.
void note_unseen_elements(const Model& model, std::span<const System> systems);

}  // namespace deepwell::cli
