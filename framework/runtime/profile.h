#pragma once

#include <string>

#include "deepwell/graph/tensor.h"

// Where the time of all programs in this process goes. Timing the kernels slows them a little.

namespace deepwell {

void start_profile();
bool is_profiling();

/// For back ends: adds wall time to a node's kernel and module.
void record_time(const Node& node, double seconds);

/// Stops, and returns a table by kernel and one by module.
std::string finish_profile();

}  // namespace deepwell
