#pragma once

#include "deepwell/base/file_lock.h"
#include "deepwell/formats/model_file.h"
#include "deepwell/train/trainer.h"

namespace deepwell::cli {

/// validating.full_validation: the tests on all of the validation data, their file, and the best
/// models. Every rank makes the calls; rank 0 writes.
class ValidationLog {
 public:
  /// Throws unless the run has one task, a potential with validation data that has the metric's
  /// label.
  ValidationLog(const Trainer& trainer, Exchange& exchange);

  /// What a run has to lock. The best models are there once, without a number.
  std::vector<Path> names() const;
  /// Those of it that exist.
  std::vector<Path> files() const;
  /// Keeps the lines up to the trainer's step, which also tell the best models so far.
  void open(const FileLock& lock);
  /// Does the test, if one has come due since step `before`.
  void follow(std::int64_t before, std::span<const Head> heads);

 private:
  Path best_file(std::int64_t step) const;
  /// Enters a step among the best, and removes the model that is then one too many.
  void rank(double error, std::int64_t step);

  const Trainer& trainer_;
  const TaskSetup& task_;
  const WholeValidationSettings& settings_;
  Exchange& exchange_;
  std::size_t metric_;
  Path folder_;
  const FileLock* lock_ = nullptr;
  std::optional<Evaluator> evaluator_;
  std::string text_;
  std::set<std::pair<double, std::int64_t>> best_;  // Errors and steps.
};

}  // namespace deepwell::cli
