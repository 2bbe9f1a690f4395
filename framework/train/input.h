#pragma once

#include "deepwell/potential/model.h"
#include "deepwell/runtime/tabulating_program.h"
#include "deepwell/train/adam.h"
#include "deepwell/train/energy_loss.h"
#include "deepwell/train/learning_rate.h"
#include "deepwell/train/sampler.h"

namespace deepwell {

struct ValidationSettings {
  DataSettings data;
  std::int64_t numb_btch = 1;

  void declare(Options& options);
};

struct RunSettings {
  DataSettings training_data;
  std::optional<ValidationSettings> validation_data;
  std::int64_t numb_steps = 0;
  std::optional<std::int64_t> seed;
  Tables tables = Tables::when_faster;
  std::string disp_file = "lcurve.out";
  std::int64_t disp_freq = 1000;
  bool disp_training = true;
  bool time_training = true;
  std::string save_ckpt = "model.ckpt";
  std::int64_t save_freq = 1000;
  std::int64_t max_ckpt_keep = 5;

  void declare(Options& options);
};

/// All of input.json.
struct TrainingInput {
  ModelSettings model;
  LearningRateSettings learning_rate;
  AdamSettings optimizer;
  EnergyLossSettings loss;
  RunSettings training;

  void declare(Options& options);
};

}  // namespace deepwell
