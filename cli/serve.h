#pragma once

#include "deepwell/cli/commands.h"

// The forms of `train` that involve a parameter server.

namespace deepwell::cli {

/// With `restart` set, and no other model to start from, if `resume` finds a checkpoint.
TrainArguments with_resumption(TrainArguments arguments, Exchange& exchange);

/// Rank 0 runs a server, and every rank is one of its workers.
void train_with_server(const TrainArguments& arguments, Exchange& job, Console& console);

/// The ranks are one worker of the server at `join`.
void join_server(const TrainArguments& arguments, Exchange& group);

}  // namespace deepwell::cli
