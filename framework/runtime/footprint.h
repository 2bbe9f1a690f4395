#pragma once

#include "deepwell/runtime/schedule.h"

// What a run would take, without making it.

namespace deepwell {

/// Floating-point operations: two for each multiplication in a product, and one for each element of
/// other arithmetic, be it a sum or a tanh. Moving elements counts nothing.
double flop_count(const Node& node, const Bindings& bindings);

struct PlannedMemory {
  /// Bytes. The arena holds what passes between stages.
  std::int64_t inputs = 0, stored = 0, arena = 0, results = 0;

  std::int64_t total() const { return inputs + stored + arena + results; }
};

PlannedMemory planned_memory(const Schedule& schedule, const Bindings& bindings);

}  // namespace deepwell
