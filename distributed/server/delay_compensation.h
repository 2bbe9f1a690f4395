#pragma once

#include "deepwell/server/ledger.h"

namespace deepwell::server {

/// Brings stale gradients up to date. In the loss's steep directions, a delay of one step turns an
/// optimizer's momentum into oscillation. But there all frames have nearly the same gradient, so
/// the fresh pushes show how it has changed: a push from s rounds ago gets the mean fresh gradient
/// of now, minus that of then. The expectation is the gradient at the present weights.
class DelayCompensation {
 public:
  explicit DelayCompensation(std::int64_t staleness) : staleness_(staleness) {}

  /// The gradient of the round. It must see every round, in order.
  void write(Round& round, const Arrays& target);

 private:
  struct Fresh {
    std::size_t task;
    double part;  // Of the round's shares.
    Payload sum;  // Null if there were none.
  };

  std::int64_t staleness_;
  std::deque<Fresh> earlier_;  // The newest first.
  ArrayPool pool_;
};

}  // namespace deepwell::server
