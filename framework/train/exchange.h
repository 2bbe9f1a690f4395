#pragma once

#include "deepwell/graph/array.h"

namespace deepwell {

/// How the processes that train one model share numbers. All of them make the same calls in the
/// same order. This base class is the exchange of a process that trains alone.
class Exchange {
 public:
  virtual ~Exchange() = default;

  virtual int rank() const { return 0; }
  virtual int size() const { return 1; }

  /// Replaces the numbers by their sum over all processes, the same bits on each.
  virtual void sum(const Array& /*values*/) {}
  /// Replaces the numbers by those of rank 0.
  virtual void broadcast(const Array& /*values*/) {}
};

}  // namespace deepwell
