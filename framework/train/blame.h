#pragma once

#include <optional>

#include "deepwell/train/learner.h"

// Finding the frame behind a number that is not finite, once a run has to stop for it.

namespace deepwell {

/// Names the frames, for a message.
std::string describe_batch(FrameList frames);

/// Tries the frames one by one, and names the first whose own loss is not finite. If none is, it
/// names them all.
std::string frame_at_fault(Objective& objective, FrameList frames, double rate_ratio);

/// The same for all batches of a step that has not moved the weights. It uses no exchange.
std::string frame_at_fault(Learner& learner, const StepPlan& step);

/// Names the frames of a step, or its first few.
std::string list_frames(const StepPlan& step);

/// A finite loss may have a gradient that is not, or whose square is not. Looking for that in every
/// step would cost a pass over the weights, so this remembers the steps to suspect once it shows.
class Suspects {
 public:
  void add(StepPlan step, double loss);
  /// Throws if a weight or a moment is not finite. Otherwise the steps so far are cleared.
  void check(const Learner& learner);

 private:
  std::optional<StepPlan> last_, worst_;
  double worst_loss_ = 0;
};

}  // namespace deepwell
