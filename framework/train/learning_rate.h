#pragma once

#include "deepwell/base/options.h"

namespace deepwell {

struct LearningRateSettings {
  std::string type = "exp";
  double start_lr = 0.001;
  std::optional<double> stop_lr;
  std::optional<double> stop_lr_ratio;
  std::int64_t decay_steps = 5000;
  std::optional<double> decay_rate;
  bool smooth = false;
  double decay_phase_ratio = 0.1;
  std::string decay_type = "inverse_linear";
  std::int64_t warmup_steps = 0;
  std::optional<double> warmup_ratio;
  double warmup_start_factor = 0;
  std::string scale_by_worker = "none";

  void declare(Options& options);
  /// Takes those keys that older inputs give in `training`.
  void read_older_keys(Options& training);
};

/// A linear warm-up, and then a decay that reaches stop_lr at the end of the run.
class LearningRate {
 public:
  LearningRate(const LearningRateSettings& settings, std::int64_t total_steps);

  /// For the step that follows `done` finished ones.
  double operator()(std::int64_t done) const;

  /// What scale_by_worker multiplies it by, in the optimizer alone.
  double worker_factor(int workers) const;

 private:
  /// These count the steps from the end of the warm-up.
  double exponential(std::int64_t done) const;
  double stable_then_falling(std::int64_t done) const;

  LearningRateSettings settings_;
  std::int64_t warmup_steps_;
  std::int64_t decaying_steps_;  // All after the warm-up.
  std::int64_t falling_steps_;   // For cosine and wsd: the last ones, in which the rate falls.
  std::int64_t decay_steps_;
  double floor_;
  double decay_rate_;
};

}  // namespace deepwell
