#pragma once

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

  /// Puts the name, if there is one, before the message of whatever `action` throws.
  void blame(FunctionRef<void()> action) const { name.empty() ? action() : within(name, action); }
  /// What stands before the names of its arrays in a checkpoint.
  std::string prefix(std::size_t task_count) const {
    return task_count == 1 ? "" : "tasks." + name + ".";
  }
};

}  // namespace deepwell
