#pragma once

#include "deepwell/potential/model.h"
#include "deepwell/runtime/tabulating_program.h"
#include "deepwell/train/distribution.h"
#include "deepwell/train/learning_rate.h"
#include "deepwell/train/loss.h"
#include "deepwell/train/optimizer.h"
#include "deepwell/train/sampler.h"
#include "deepwell/train/whole_validation.h"

namespace deepwell {

struct ValidationSettings {
  DataSettings data;
  std::int64_t numb_btch = 1;

  void declare(Options& options);
};

struct RunSettings {
  DataSettings training_data;
  std::optional<ValidationSettings> validation_data;
  std::optional<std::int64_t> numb_steps;
  std::optional<double> numb_epoch;
  std::optional<std::int64_t> seed;
  Tables tables = Tables::when_faster;
  double gradient_max_norm = 0;
  bool enable_ema = false;
  double ema_decay = 0.999;
  std::string disp_file = "lcurve.out";
  std::int64_t disp_freq = 1000;
  bool disp_training = true;
  bool disp_avg = false;
  bool time_training = true;
  std::string save_ckpt = "model.ckpt";
  std::optional<std::string> save_dir;
  std::int64_t save_freq = 1000;
  std::int64_t max_ckpt_keep = 5;
  std::optional<std::int64_t> ema_ckpt_keep;
  std::optional<double> ckpt_keep_ratio;
  DistributedSettings distributed;

  void declare(Options& options);
};

/// All of input.json.
struct TrainingInput {
  ModelSettings model;
  LearningRateSettings learning_rate;
  OptimizerSettings optimizer;
  Choice<LossSettings> loss{"ener"};
  RunSettings training;
  WholeValidationSettings validating;

  void declare(Options& options);
};

}  // namespace deepwell
