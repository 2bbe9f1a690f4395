#pragma once

#include "deepwell/base/files.h"
#include "deepwell/cli/commands.h"
#include "deepwell/train/trainer.h"

namespace deepwell::cli {

/// All that a run needs, read and checked. Making it writes nothing.
struct TrainingSetup {
  explicit TrainingSetup(const TrainArguments& arguments);

  TrainingInput input;  // With `sel` and `type_map` resolved.
  TrainingData data;
  std::unique_ptr<Model> model;
  Overflow overflow = Overflow::warn_once;

  /// The file that the model came from, if any, and the trainer's state in it.
  Path source;
  State saved_training;
};

}  // namespace deepwell::cli
