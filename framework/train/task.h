#pragma once

#include <optional>

#include "deepwell/train/averages.h"
#include "deepwell/train/exchange.h"
#include "deepwell/train/objective.h"

namespace deepwell {

/// How one task of a run is doing: its errors in training and in validation.
class Task {
 public:
  /// Throws if the data lacks what the model or the loss needs.
  Task(const TaskSetup& setup, Objective& objective, Exchange& exchange);

  const TaskSetup& setup() const { return setup_; }
  const Loss& loss() const { return objective_.loss(); }

  void seed(const Rng& rng);
  /// Takes the tally of a step, over all of its batches.
  void record(std::vector<double> tally);

  /// Of its last step.
  State gradients() const { return objective_.gradients(); }
  Errors errors() const { return loss().errors(tally_); }
  bool used_tables() const { return objective_.used_tables(); }

  /// What the learning curve shows: errors(), or with disp_avg their mean since the last call.
  Errors take_reported_errors() { return error_average_ ? error_average_->take() : errors(); }
  /// The errors on the next validation batches, if there is validation data. The processes take
  /// the batches in turn.
  std::optional<Errors> validate(double rate_ratio);

  /// What is the same on all processes. These are its own arrays.
  State shared_state() const;
  /// [rank, 2]: the state of each process's tables. Every process must call this.
  Array table_states();
  void restore_tables(const Array& states);

 private:
  TaskSetup setup_;
  Objective& objective_;
  Exchange& exchange_;
  std::optional<Sampler> validation_sampler_;
  std::optional<ErrorAverage> error_average_;
  std::vector<double> tally_;
};

}  // namespace deepwell
