#pragma once

#include "deepwell/train/task_setup.h"

namespace deepwell {

/// All that one step does, whoever computes it.
struct StepPlan {
  /// From 1.
  std::int64_t number = 0;
  std::size_t task = 0;
  /// The learning rate, that over its start, and what scale_by_worker multiplies it by.
  double rate = 0, rate_ratio = 1, rate_factor = 1;
  /// The frames that the loss is the mean over. Some may be in batches that are not listed here.
  std::int64_t total_frames = 0;
  Batches batches;
};

/// The steps of a run, as its input and its seed determine them: their tasks, frames and rates.
/// Every process draws all batches from the same stream, and needs no message to get other frames
/// than the rest, or to know how many there are in all.
class Course {
 public:
  /// `batches_per_step` sets the length of an epoch.
  Course(const std::vector<TaskSetup>& tasks, int batches_per_step);

  std::int64_t total_steps() const { return total_steps_; }
  const LearningRate& schedule() const { return schedule_; }
  const Sampler& sampler(std::size_t task) const { return samplers_[task]; }

  void seed(std::int64_t seed);
  /// The source of all that is random in one task.
  Rng rng_of(std::size_t task) const;

  /// The step that follows `steps_done`, with the next batches of its task.
  StepPlan draw(std::int64_t steps_done, int batches);
  /// A copy that draws the same from here on, and leaves this one where it is.
  Course fork() const;

 private:
  std::int64_t plan_run(const std::vector<TaskSetup>& tasks, int batches_per_step);

  std::vector<Sampler> samplers_;
  std::vector<double> cumulative_;  // [task], probabilities.
  std::int64_t total_steps_;
  LearningRate schedule_;
  double start_rate_;
  Rng rng_{0};
};

}  // namespace deepwell
