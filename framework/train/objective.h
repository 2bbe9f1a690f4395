#pragma once

#include <set>

#include "deepwell/runtime/tabulating_program.h"
#include "deepwell/train/task_setup.h"

namespace deepwell {

/// A model's loss and its gradients, on whatever frames it is given.
class Objective {
 public:
  /// It reads nothing of the setup's data.
  explicit Objective(const TaskSetup& setup);

  const Loss& loss() const { return loss_; }
  /// The trainable ones, and the paths of those that the loss does not depend on.
  const std::vector<NamedVariable>& parameters() const { return parameters_; }
  const std::set<std::string>& unused() const { return unused_; }

  /// Where compute_gradients() writes, one array for each parameter.
  void direct_gradients(std::vector<Array> gradients);
  /// As those arrays are now, by path.
  State gradients() const;

  /// Makes the neighbour lists, and throws if a frame is unusable. `rate_ratio` is the learning
  /// rate over its start, and `total_frames` counts the frames of all batches whose results are
  /// added.
  void prepare(FrameList frames, double rate_ratio, std::int64_t total_frames);
  /// On the prepared frames, which may be none. Returns the loss's tally. `progress` is told the
  /// positions of the parameters, and at some time the one after them.
  std::span<const double> compute_gradients(const Progress& progress);
  /// The same, with the tables as they are (TabulatingProgram::run_unchecked). It waits for no
  /// device, and copies their error to `table_error` and the tally to the start of `tally`.
  void queue_gradients(const Progress& progress, const Array& table_error, const Array& tally);
  /// The tally alone, with too many neighbours truncated, as in any evaluation.
  std::span<const double> evaluate(FrameList frames, double rate_ratio, std::int64_t total_frames);

  bool used_tables() const { return gradient_program_.used_tables(); }
  void keep_table_margin(double error) { gradient_program_.keep_margin(error); }
  TabulatingProgram::State& tables() { return gradient_program_.state; }

 private:
  TabulatingProgram compile(const std::vector<NamedVariable>& parameters);
  void report_all(const Progress& progress) const;

  Model& model_;
  Tables use_of_tables_;
  std::vector<NamedVariable> parameters_;
  Loss loss_;
  std::set<std::string> unused_;
  Batch batch_;
  TabulatingProgram gradient_program_;
  std::optional<TabulatingProgram> tally_program_;
  BatchBuilder builder_, evaluation_builder_;

  Feeds* prepared_ = nullptr;
  std::vector<Array> results_;  // The gradients, and the tally.
  std::vector<Array> evaluated_;
};

}  // namespace deepwell
