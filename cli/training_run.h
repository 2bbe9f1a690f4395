#pragma once

#include <chrono>

#include "deepwell/cli/console.h"
#include "deepwell/cli/training_setup.h"
#include "deepwell/cli/validation_log.h"
#include "deepwell/formats/checkpoints.h"
#include "deepwell/formats/learning_curve.h"
#include "deepwell/train/trainer.h"

namespace deepwell::cli {

/// The loop over the steps, with its reports and checkpoints, whatever the strategy. Every rank of
/// the trainer's exchange runs it; rank 0 writes.
class TrainingRun {
 public:
  /// Restores the trainer if the run is a restart, and locks and opens the files.
  TrainingRun(const TrainArguments& arguments, TrainingSetup& setup, Trainer& trainer,
              Exchange& exchange, Console& console);

  /// To the end, or to a request to stop. Either way it saves a checkpoint.
  void train();

 private:
  class Stopwatch {
   public:
    double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

   private:
    using Clock = std::chrono::steady_clock;
    Clock::time_point start_ = Clock::now();
  };

  /// Locks them, and sets aside those of another run.
  void claim_files(const TrainArguments& arguments, const Path& source);
  void open_files(const TrainArguments& arguments, const Json& resolved);
  double seconds_per_step() const;
  std::string time_left() const;
  bool reports_after(std::int64_t before, std::int64_t step) const;
  std::int64_t quiet_steps_after(std::int64_t done) const;
  void report(std::int64_t step);
  void show_progress(std::int64_t step);
  std::string save();

  const RunSettings& settings_;
  std::vector<Head> heads_;
  Trainer& trainer_;
  bool writes_;
  Console& console_;
  std::int64_t last_step_;
  Checkpoints checkpoints_, averaged_models_;
  std::optional<FileLock> lock_;
  std::optional<LearningCurve> curve_;
  std::optional<ValidationLog> validation_log_;
  std::vector<deepwell::Report> reports_;
  std::int64_t first_step_ = 0, last_reported_ = 0;
  Stopwatch whole_run_, since_report_;
};

}  // namespace deepwell::cli
