#pragma once

#include <deque>

#include "deepwell/server/payloads.h"
#include "deepwell/train/learner.h"

namespace deepwell::server {

/// All that a worker needs to build the server's models, losses and optimizer, as JSON.
std::string describe_job(const std::vector<TaskSetup>& tasks);

/// The models' own arrays that do not train, each once.
Arrays untrained_arrays(const std::vector<TaskSetup>& tasks);

/// Of the settings of their models, as JSON, end to end.
std::string digest_of_models(const std::vector<TaskSetup>& tasks);

/// What a push has the shape of: the task's gradients, or after local steps all weights.
Arrays pushed_arrays(const Learner& learner, std::size_t task, const DistributedSettings& settings);

/// The tasks that a description stands for. They have no data, and their models' numbers are yet to
/// be filled in.
class Job {
 public:
  explicit Job(const std::string& description);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  const std::vector<TaskSetup>& tasks() const { return tasks_; }
  const DistributedSettings& settings() const { return inputs_.at(0).training.distributed; }

 private:
  std::deque<TrainingInput> inputs_;
  std::vector<std::unique_ptr<Model>> models_;
  TrainingData no_data_;
  std::vector<TaskSetup> tasks_;
};

}  // namespace deepwell::server
