#pragma once

#include "deepwell/train/learner.h"

namespace deepwell {

/// Who computes the steps, and how their results reach the weights. A trainer sees no more of
/// all-reduce or of the parameter server than this.
class Strategy {
 public:
  virtual ~Strategy() = default;

  struct Step {
    StepPlan plan;
    /// Of the loss, over all of its batches.
    std::vector<double> tally;
  };
  struct Advance {
    std::vector<Step> steps;
    /// Whether the run is to save and end here. Only then may there be no step.
    bool stop = false;
  };
  /// Draws the next step from the course, or the next few, and moves the learner's weights by them.
  virtual Advance advance(Course& course, Learner& learner, std::int64_t steps_done) = 0;
};

}  // namespace deepwell
