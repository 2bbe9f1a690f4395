#pragma once

#include <deque>

#include "deepwell/train/course.h"
#include "deepwell/train/objective.h"

namespace deepwell {

/// The tasks' models and their optimizers: it computes gradients on the frames that it is given,
/// and moves the weights. With several processes, each takes one batch of a step and a shard of the
/// optimizer's work, and all end with the same weights, bit for bit. Every process makes every
/// call.
class Learner {
 public:
  /// It reads nothing of the tasks' data. The first task's input sets the optimizer.
  Learner(const std::vector<TaskSetup>& tasks, Exchange& exchange, Shard shard);

  struct Outcome {
    /// Of the loss, over all processes.
    std::vector<double> tally;
    /// Whether any process has been asked to stop.
    bool stop;
  };
  /// Sums the gradients of the plan's batches, one for each process or fewer. Each process is left
  /// with the sums of its own shard.
  Outcome compute(const StepPlan& plan);
  /// Moves the task's weights along the gradients. Throws, having changed none, if the norm of a
  /// clipped gradient is not finite.
  void update(const StepPlan& plan);
  /// compute() and update() in one, with no check, and so with no wait for a device. What those
  /// would have looked at is copied to `record`: this process's part, in the order of Record.
  void queue_step(const StepPlan& plan, const Array& record);
  enum Record : std::uint8_t { kTableError, kSquaredNorm, kTally };
  /// The part of update() that keeps the hooks' buffers current.
  void advance_hooks();

  std::size_t task_count() const { return objectives_.size(); }
  Objective& objective(std::size_t task) { return objectives_[task]; }
  /// The gradients that update() reads for that task, as a few flat arrays.
  std::vector<Array> gradients(std::size_t task) const;
  /// The trainable ones of all tasks. One that tasks share appears once.
  std::vector<NamedVariable> parameters() const;
  /// All that a step can change: those parameters' arrays, and then the hooks' buffers.
  const std::vector<Array>& changing() const { return changing_; }

  /// The optimizers' own arrays, whole. Only this process's shard of them is current.
  State state() const;
  /// The same, with every shard current.
  State gathered_state();

 private:
  /// The parameters that the same tasks train. They take their steps together.
  struct Group {
    std::vector<bool> tasks;
    std::vector<NamedVariable> parameters;
    std::set<std::string> unused;
    std::optional<Optimizer> optimizer;
    Buckets buckets;
    std::unique_ptr<Reduction> reduction;
    std::vector<std::size_t> missing;  // [piece], its parameters whose gradients are yet to come.
  };
  struct Place {
    std::size_t group, parameter;
  };

  void form_groups(const std::vector<TaskSetup>& tasks);
  void equip_groups(const TrainingInput& input);
  void plan_hook_updates(const std::vector<TaskSetup>& tasks);
  void for_each_group(std::size_t task, FunctionRef<void(Group&)> action);
  void offer(const Place& place);
  /// Prepares the frames, and sends on the gradients as `make` finishes them.
  void sum_gradients(const StepPlan& plan, FunctionRef<void(const Progress&)> make);
  void plan_norms();
  void measure_gradients(std::size_t task);
  void move_weights(const StepPlan& plan);
  std::string prefix_of(std::size_t group) const;
  /// Sums over the shards leave out the other teams, which hold the same numbers again.
  bool is_in_first_team() const { return exchange_.rank() < shard_.count; }

  Exchange& exchange_;
  Shard shard_;
  bool clips_;
  std::deque<Objective> objectives_;
  std::deque<Group> groups_;
  std::vector<std::vector<Place>> places_;  // [task, its parameter]
  Array squared_norm_ =
      Array::scalar(0.0);      // Of all gradients of the last step, if they are clipped.
  std::deque<Program> norms_;  // [task], which add up its groups' parts of that.
  std::optional<Program> hook_updates_;
  std::vector<Array> changing_;
};

}  // namespace deepwell
