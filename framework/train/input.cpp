#include "deepwell/train/input.h"

#include <algorithm>

namespace deepwell {

void ValidationSettings::declare(Options& options) {
  data.declare(options);
  options("numb_btch|numb_batch", numb_btch,
          "Batches per validation, over all MPI ranks together.");
  options.check(numb_btch > 0 && numb_btch <= kMaxDrawnAtOnce, "numb_btch",
                fmt::format("must be between 1 and {}", kMaxDrawnAtOnce));
}

void RunSettings::declare(Options& options) {
  if (options.has("systems")) {
    options.fail(
        "systems",
        "is the layout of DeePMD-kit 1; move it and batch_size into training.training_data");
  }
  options.section("training_data", [&](Options& data) {
    training_data.declare(data);
    data("min_pair_dist", training_data.min_pair_dist,
         "Frames with two atoms closer than this, Å, are left out.");
    data.check(training_data.min_pair_dist >= 0, "min_pair_dist", "must not be negative");
  });
  options.section("validation_data", validation_data);
  options("numb_steps|stop_batch|num_step|num_steps|numb_step", numb_steps,
          "How many steps the run has. It or numb_epoch is required.");
  options.check(numb_steps.value_or(0) >= 0, "numb_steps", "must not be negative");
  options("numb_epoch|num_epoch|num_epochs|numb_epochs", numb_epoch,
          "The length of the run in epochs. In one, every system is passed over at least once, on "
          "average.");
  options.check(numb_epoch.value_or(1) > 0, "numb_epoch", "must be positive");
  options.check(numb_steps || numb_epoch, "numb_steps", "is missing, and so is numb_epoch");
  options.check(!(numb_steps && numb_epoch), "numb_steps", "and numb_epoch exclude each other");
  options("seed", seed, "For the order of the batches. Without one, every run has another.");
  const std::vector<std::string> table_modes{"when_faster", "never", "always"};  // As in Tables.
  std::string mode = table_modes.at(static_cast<std::size_t>(tables));
  options("tables", mode,
          "Whether the embedding is interpolated from tables: when_faster, never or always.");
  options.check_one_of("tables", mode, table_modes);
  tables = static_cast<Tables>(std::ranges::find(table_modes, mode) - table_modes.begin());
  options("gradient_max_norm", gradient_max_norm,
          "If positive, the gradient by all weights is shortened to at most this length.");
  options("enable_ema", enable_ema,
          "Whether a moving average of the weights is kept, and saved beside each checkpoint.");
  options("ema_decay", ema_decay, "The share of that average which each step keeps.");
  options.check(ema_decay >= 0 && ema_decay < 1, "ema_decay", "must be at least 0 and below 1");
  options("disp_file", disp_file, "The learning curve.");
  options("disp_freq", disp_freq, "Steps between its lines.");
  options.check(disp_freq > 0, "disp_freq", "must be positive");
  options("disp_training", disp_training, "Whether it is written.");
  options("disp_avg", disp_avg,
          "Whether its training errors are means over the steps since the last line.");
  options("time_training", time_training, "Whether the log shows the time per step.");
  options("save_ckpt", save_ckpt, "How the checkpoints' paths begin.");
  options("save_dir", save_dir, "A folder for the numbered checkpoints, in place of save_ckpt's.");
  options("save_freq", save_freq, "Steps between checkpoints. The last step always writes one.");
  options.check(save_freq > 0, "save_freq", "must be positive");
  options("max_ckpt_keep", max_ckpt_keep, "How many checkpoints are kept. 0 or less keeps all.");
  options("ema_ckpt_keep", ema_ckpt_keep, "The same for the averaged models, if it differs.");
  options.check(ema_ckpt_keep.value_or(1) > 0, "ema_ckpt_keep", "must be positive");
  options("ckpt_keep_ratio", ckpt_keep_ratio,
          "In place of both, the share of the run's checkpoints that is kept.");
  options.check(!ckpt_keep_ratio || (*ckpt_keep_ratio > 0 && *ckpt_keep_ratio < 1),
                "ckpt_keep_ratio", "must be above 0 and below 1");
  options.section("distributed", distributed);

  options.refuse("mixed_precision");
  options.refuse("change_bias_after_training", "false");
  options.refuse("acc_freq", "1");
  options.ignore({"stat_file", "stat_file_mode", "profiling", "profiling_file", "enable_profiler",
                  "tensorboard", "tensorboard_log_dir", "tensorboard_freq", "zero_stage",
                  "neighbor_graph_method", "enable_compile", "enable_tf32", "numb_test"});
}

void TrainingInput::declare(Options& options) {
  options.section("model", model);
  options.section("learning_rate", learning_rate);
  options.section("optimizer", optimizer);
  options.section("loss", loss);
  options.section("training", [&](Options& run) {
    learning_rate.read_older_keys(run);
    optimizer.read_older_keys(run);
    training.declare(run);
  });
  options.section("validating", validating);
  options.refuse("nvnmd");
  options.ignore({"$schema"});
}

}  // namespace deepwell
