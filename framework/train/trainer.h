#pragma once

#include <deque>

#include "deepwell/train/all_reduce.h"
#include "deepwell/train/blame.h"
#include "deepwell/train/sprint.h"
#include "deepwell/train/task.h"

namespace deepwell {

/// Takes training steps, and keeps what a run reports and saves. With several processes, a step
/// equals that of one process on the joined batch.
///
/// With several tasks, whose models may share parameters, each step draws one, and moves the
/// parameters of that one alone.
class Trainer {
 public:
  /// All processes take the models and the seed of rank 0. The first task's input sets what all
  /// have in common: the optimizer, the schedule and the length of the run.
  Trainer(const std::vector<TaskSetup>& tasks, Exchange& exchange)
      : Trainer(tasks, exchange, exchange.size()) {}
  /// For a strategy whose steps have another number of batches than there are processes.
  Trainer(const std::vector<TaskSetup>& tasks, Exchange& exchange, int batches_per_step);
  Trainer(Model& model, const TrainingInput& input, const TrainingData& data, Exchange& exchange,
          Overflow overflow = Overflow::warn_once)
      : Trainer({{model, input, data, overflow}}, exchange) {}

  /// In place of all-reduce over the exchange. It must outlive the steps.
  void use(Strategy& strategy) { strategy_ = &strategy; }

  /// Takes one step, or as many as the strategy takes at once. Throws, having changed no weight, if
  /// the loss or the norm of a clipped gradient is not finite. Where a device works through
  /// a queue, it takes up to `most` steps with no wait between them.
  void step(std::int64_t most = 1);
  /// Whether the last step() met a request to stop (stop.h). All processes agree on it.
  bool is_stopping() const { return is_stopping_; }

  /// The length of the run, from numb_steps or numb_epoch.
  std::int64_t total_steps() const { return course_.total_steps(); }
  std::int64_t steps_done() const { return steps_done_.as<std::int64_t>()[0]; }
  /// How many numbers are trained.
  std::int64_t weight_count() const;

  /// Of the last step: its task, its learning rate, and its errors and gradients before clipping
  /// and update. Of several processes, each has the gradients of its own shard alone.
  const Task& last_task() const { return tasks_[last_task_]; }
  double learning_rate() const { return rate_; }
  Errors errors() const { return last_task().errors(); }
  State gradients() const { return last_task().gradients(); }

  const std::deque<Task>& tasks() const { return tasks_; }
  const Course& course() const { return course_; }
  Learner& learner() { return learner_; }
  /// A line of the learning curve. It draws validation batches, and throws if their loss is not
  /// finite.
  std::vector<Report> report();
  /// Null without enable_ema.
  WeightAverage* weight_average() { return weight_average_ ? &*weight_average_ : nullptr; }

  /// With the models, all that an exact restart needs, on any number of processes. Every process
  /// must call these. state() throws if a weight or a moment is not finite.
  State state();
  void restore(State state);

 private:
  std::deque<Task> make_tasks(const std::vector<TaskSetup>& setups, Exchange& exchange);
  std::string prefix_of(const Task& task) const { return task.setup().prefix(tasks_.size()); }
  /// Adds all but the optimizers' and the tables' arrays.
  State with_shared_state(State state) const;
  void seed_tasks();
  void sprint(std::int64_t count);
  void record(Strategy::Advance advance, bool is_averaged);

  const TrainingInput& input_;
  Learner learner_;
  std::deque<Task> tasks_;
  Course course_;
  AllReduce all_reduce_;
  Strategy* strategy_ = &all_reduce_;
  std::optional<WeightAverage> weight_average_;
  std::optional<Sprint> sprint_;

  Array seed_;
  Array steps_done_ = Array::scalar(std::int64_t{0});
  double rate_;
  std::size_t last_task_ = 0;
  Suspects suspects_;
  bool is_stopping_ = false;
};

}  // namespace deepwell
