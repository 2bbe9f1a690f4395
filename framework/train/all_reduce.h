#pragma once

#include <unordered_map>

#include "deepwell/train/strategy.h"

namespace deepwell {

/// The processes of an exchange, one or more, take every step together, each on one of its batches.
class AllReduce final : public Strategy {
 public:
  AllReduce(const std::vector<TaskSetup>& tasks, const Course& course, Exchange& exchange);

  /// Throws, having changed no weight, if the loss is not finite.
  Advance advance(Course& course, Learner& learner, std::int64_t steps_done) override;

  /// Its two halves.
  StepPlan draw(Course& course, std::int64_t steps_done) const;
  Advance take(StepPlan plan, Learner& learner);

 private:
  void measure_work(const TaskSetup& task);

  Exchange& exchange_;
  /// For the tasks whose frames can be dealt anew.
  std::unordered_map<const Frame*, double> work_;
};

/// Deals the frames anew, to as many batches, if that leaves less work in the one with the most.
void balance(Batches& batches, FunctionRef<double(const Frame*)> work_of);

}  // namespace deepwell
