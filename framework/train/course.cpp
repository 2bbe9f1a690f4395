#include "deepwell/train/course.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "deepwell/base/log.h"

namespace deepwell {

Course::Course(const std::vector<TaskSetup>& tasks, int batches_per_step)
    : total_steps_(plan_run(tasks, batches_per_step)),
      schedule_(tasks[0].input.learning_rate, total_steps_),
      start_rate_(tasks[0].input.learning_rate.start_lr) {
  if (const double factor = schedule_.worker_factor(batches_per_step); factor != 1) {
    log_info("scale_by_worker multiplies the learning rate by {:g}", factor);
  }
}

/// Makes the samplers, sets the tasks' probabilities, and returns the number of steps.
std::int64_t Course::plan_run(const std::vector<TaskSetup>& tasks, int batches_per_step) {
  for (const TaskSetup& task : tasks) {
    const RunSettings& run = task.input.training;
    task.blame([&] { samplers_.emplace_back(task.data.training, run.training_data, Rng(0)); });
    cumulative_.push_back(task.weight);
    if (!run.numb_epoch) continue;
    const double epoch = samplers_.back().epoch_length(run.training_data, batches_per_step);
    cumulative_.back() = *run.numb_epoch * epoch;
    log_info("{} epochs of {:.0f} steps make {:.0f} steps", *run.numb_epoch, epoch,
             std::ceil(cumulative_.back()));
  }
  std::partial_sum(cumulative_.begin(), cumulative_.end(), cumulative_.begin());
  const double total = cumulative_.back();
  if (total <= 0) throw Error("no task has a probability above 0");
  for (double& sum : cumulative_) sum /= total;

  const RunSettings& run = tasks[0].input.training;
  if (!run.numb_epoch) return run.numb_steps.value_or(0);
  if (total > 1e18) throw Error("numb_epoch makes {:g} steps, which are too many", total);
  return static_cast<std::int64_t>(std::ceil(total));
}

void Course::seed(std::int64_t seed) {
  rng_ = Rng(seed);
  for (std::size_t task = 0; task < samplers_.size(); ++task)
    samplers_[task].reseed(rng_of(task).fork(0));
}

Rng Course::rng_of(std::size_t task) const { return task == 0 ? rng_ : rng_.fork(2 + task); }

StepPlan Course::draw(std::int64_t steps_done, int batches) {
  StepPlan plan{.number = steps_done + 1, .rate = schedule_(steps_done)};
  plan.rate_ratio = plan.rate / start_rate_;
  plan.rate_factor = schedule_.worker_factor(batches);
  const double point = rng_.fork(2).fork(steps_done).uniform();
  plan.task = std::ranges::upper_bound(cumulative_, point) - cumulative_.begin();
  plan.batches = samplers_[plan.task].draw(batches);
  plan.total_frames = count_frames(plan.batches);
  return plan;
}

Course Course::fork() const {
  Course copy = *this;
  for (Sampler& sampler : copy.samplers_) sampler.detach();
  return copy;
}

}  // namespace deepwell
