#pragma once

#include <string>

#include "deepwell/graph/tensor.h"

// Where the time of all programs in this process goes. Timing the kernels slows them a little.

namespace deepwell {

void start_profile();
bool is_profiling();

/// For back ends: adds the wall time of one evaluation of a node.
void record_time(const Node& node, const Bindings& bindings, double seconds);

/// Stops, and returns tables by kernel, by module and of the slowest kinds of operation.
std::string finish_profile();

}  // namespace deepwell
