#pragma once

#include <optional>
#include <set>

#include "deepwell/runtime/tabulating_program.h"
#include "deepwell/train/averages.h"
#include "deepwell/train/exchange.h"
#include "deepwell/train/input.h"

namespace deepwell {

struct TrainingData {
  std::vector<System> training;
  std::vector<System> validation;
};

/// A model with its loss and its data. All must outlive the trainer.
struct TaskSetup {
  Model& model;
  const TrainingInput& input;
  const TrainingData& data;
  /// For training batches: validation truncates, as any evaluation does.
  Overflow overflow = Overflow::warn_once;
  /// Among several tasks: its name, and how often it is drawn, unless numb_epoch tells.
  std::string name;
  double weight = 1;
};

/// The part of training that belongs to one task: its batches, its loss and their gradients.
class Task {
 public:
  Task(const TaskSetup& setup, Exchange& exchange);

  const TaskSetup& setup() const { return setup_; }
  const Loss& loss() const { return loss_; }
  const Sampler& sampler() const { return sampler_; }
  /// The trainable ones, and the paths of those that the loss does not depend on.
  const std::vector<NamedVariable>& parameters() const { return parameters_; }
  const std::set<std::string>& unused() const { return unused_; }

  void seed(const Rng& rng);
  /// Where compute_gradients() writes, one array for each parameter.
  void direct_gradients(std::vector<Array> gradients);
  /// This process's share, on the next batch. `rate_ratio` is the learning rate over its start.
  /// Throws if the loss is not finite.
  void compute_gradients(double rate_ratio, std::int64_t step);

  /// Of its last step.
  State gradients() const;
  Errors errors() const { return loss_.errors(tally_.as<double>()); }
  bool used_tables() const { return gradient_program_.used_tables(); }

  /// What the learning curve shows: errors(), or with disp_avg their mean since the last call.
  Errors take_reported_errors() { return error_average_ ? error_average_->take() : errors(); }
  /// The errors on the next validation batches, if there is validation data.
  std::optional<Errors> validate(double rate_ratio);

  /// What is the same on all processes. These are its own arrays.
  State shared_state() const;
  /// [rank, 2]: the state of each process's tables. Every process must call this.
  Array table_states();
  void restore_tables(const Array& states);

 private:
  TabulatingProgram compile(const std::vector<NamedVariable>& parameters);
  /// Draws `count` batches and keeps this process's share of them. Returns the frames in all.
  std::int64_t deal(Sampler& sampler, std::int64_t count);

  TaskSetup setup_;
  Exchange& exchange_;
  std::vector<NamedVariable> parameters_;
  Loss loss_;
  std::set<std::string> unused_;
  Batch batch_;
  TabulatingProgram gradient_program_;
  BatchBuilder builder_, validation_builder_;
  std::optional<TabulatingProgram> validation_program_;
  Sampler sampler_;
  std::optional<Sampler> validation_sampler_;
  std::optional<ErrorAverage> error_average_;

  Array tally_;
  std::vector<Array> results_;  // The gradients, and the tally.
  std::vector<const Frame*> frames_;
  std::vector<std::size_t> batch_ends_;
};

}  // namespace deepwell
