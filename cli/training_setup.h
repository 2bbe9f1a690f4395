#pragma once

#include <deque>

#include "deepwell/cli/commands.h"
#include "deepwell/cli/training_data.h"
#include "deepwell/formats/model_file.h"
#include "deepwell/train/multi_task.h"

namespace deepwell::cli {

/// All that a run needs, read and checked. Making it writes nothing.
class TrainingSetup {
 public:
  /// The processes of the exchange share the work on the statistics.
  TrainingSetup(const TrainArguments& arguments, Exchange& exchange);

  /// That of the first task, with `sel` and `type_map` resolved.
  const TrainingInput& input() const { return tasks_.front().input; }
  /// What out.json holds.
  Json resolved_input() const;
  std::vector<TaskSetup> tasks();
  std::vector<Head> heads() const;

  /// The file that the models came from, if any, and the trainer's state in it.
  Path source;
  State saved_training;
  /// The settings of the models as the input gives them, with their defaults, as text.
  std::string given_models;

 private:
  struct Prepared {
    TrainingInput input;
    TrainingData data;
    NeighborCounts neighbors;
    /// What it starts from, if anything, and whether only that one's descriptor is taken.
    std::optional<ModelFile> saved;
    bool fresh_head = false;
    /// Whether its offsets have yet to be fitted to the data.
    bool refits = false;
    /// Whether it goes on with the saved model's hooks, which are otherwise merged.
    bool keeps_hooks = false;
    std::unique_ptr<Model> model;
    Json origin;
  };

  void open_saved(const TaskConfig& config, Prepared& task);
  void read(const TaskConfig& config, Prepared& task);
  void build_new(Prepared& task);
  void build_from_saved(Prepared& task);
  void share_statistics();
  void tie_shared_parts();

  const TrainArguments& arguments_;
  Exchange& exchange_;
  Json given_;
  std::vector<TaskConfig> configs_;
  std::vector<std::string> saved_heads_;
  std::deque<Prepared> tasks_;
};

}  // namespace deepwell::cli
