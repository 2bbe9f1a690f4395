#pragma once

#include <deque>

#include "deepwell/train/task.h"

namespace deepwell {

/// Takes training steps. With several processes, each computes the gradient of its own batch, and
/// all apply the gradient of the joined batch, so their models stay the same, bit for bit.
///
/// With several tasks, whose models may share parameters, each step draws one, and moves the
/// parameters of that one alone.
class Trainer {
 public:
  /// All processes take the models and the seed of rank 0. The first task's input sets what all
  /// have in common: the optimizer, the schedule and the length of the run.
  Trainer(const std::vector<TaskSetup>& tasks, Exchange& exchange);
  Trainer(Model& model, const TrainingInput& input, const TrainingData& data, Exchange& exchange,
          Overflow overflow = Overflow::warn_once)
      : Trainer({{model, input, data, overflow}}, exchange) {}

  /// Throws, having changed no weight, if the loss or the norm of a clipped gradient is not finite.
  void step();

  /// The length of the run, from numb_steps or numb_epoch.
  std::int64_t total_steps() const { return total_steps_; }
  std::int64_t steps_done() const { return steps_done_.as<std::int64_t>()[0]; }
  /// How many numbers are trained.
  std::int64_t weight_count() const;

  /// Of the last step: its task, its learning rate, and its errors and gradients before clipping
  /// and update.
  const Task& last_task() const { return tasks_[last_task_]; }
  double learning_rate() const { return rate_; }
  Errors errors() const { return last_task().errors(); }
  State gradients() const { return last_task().gradients(); }

  const std::deque<Task>& tasks() const { return tasks_; }
  /// A line of the learning curve. It draws validation batches.
  std::vector<Report> report();
  /// Null without enable_ema.
  WeightAverage* weight_average() { return weight_average_ ? &*weight_average_ : nullptr; }

  /// With the models, all that an exact restart needs. Every process must call these.
  State state();
  void restore(State state);

 private:
  /// The parameters that the same tasks train. They take their steps together.
  struct Group {
    std::vector<bool> tasks;
    std::vector<NamedVariable> parameters;
    std::set<std::string> unused;
    std::optional<Optimizer> optimizer;
  };

  std::int64_t plan_run();
  void form_groups();
  std::string prefix_of(const Task& task) const;
  State shared_state() const;
  void seed_tasks();

  const TrainingInput& input_;
  Exchange& exchange_;
  std::deque<Task> tasks_;
  std::vector<double> cumulative_;  // [task], probabilities.
  std::int64_t total_steps_;
  LearningRate schedule_;
  std::vector<Group> groups_;
  std::optional<Program> hook_updates_;
  std::optional<WeightAverage> weight_average_;

  Array seed_;
  Array steps_done_ = Array::scalar(std::int64_t{0});
  double rate_;
  std::size_t last_task_ = 0;
};

}  // namespace deepwell
