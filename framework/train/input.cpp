#include "deepwell/train/input.h"

#include <algorithm>

namespace deepwell {

void ValidationSettings::declare(Options& options) {
  data.declare(options);
  options("numb_btch|numb_batch", numb_btch,
          "Batches per validation, over all MPI ranks together.");
  options.check(numb_btch > 0, "numb_btch", "must be positive");
}

void RunSettings::declare(Options& options) {
  options.refuse("numb_epoch|num_epoch|num_epochs|numb_epochs");
  if (options.has("systems")) {
    options.fail(
        "systems",
        "is the layout of DeePMD-kit 1; move it and batch_size into training.training_data");
  }
  options.section("training_data", training_data);
  options.section("validation_data", validation_data);
  options.required("numb_steps|stop_batch|num_step|num_steps|numb_step", numb_steps,
                   "How many steps the run has.");
  options.check(numb_steps >= 0, "numb_steps", "must not be negative");
  options("seed", seed, "For the order of the batches. Without one, every run has another.");
  const std::vector<std::string> table_modes{"when_faster", "never", "always"};  // As in Tables.
  std::string mode = table_modes.at(static_cast<std::size_t>(tables));
  options("tables", mode,
          "Whether the embedding is interpolated from tables: when_faster, never or always.");
  options.check_one_of("tables", mode, table_modes);
  tables = static_cast<Tables>(std::ranges::find(table_modes, mode) - table_modes.begin());
  options("disp_file", disp_file, "The learning curve.");
  options("disp_freq", disp_freq, "Steps between its lines.");
  options.check(disp_freq > 0, "disp_freq", "must be positive");
  options("disp_training", disp_training, "Whether it is written.");
  options("time_training", time_training, "Whether the log shows the time per step.");
  options("save_ckpt", save_ckpt, "How the checkpoints' paths begin.");
  options("save_freq", save_freq, "Steps between checkpoints. The last step always writes one.");
  options.check(save_freq > 0, "save_freq", "must be positive");
  options("max_ckpt_keep", max_ckpt_keep, "How many checkpoints are kept. 0 or less keeps all.");

  for (const char* key : {"mixed_precision", "save_dir", "ckpt_keep_ratio", "data_dict",
                          "model_prob", "num_epoch_dict"}) {
    options.refuse(key);
  }
  for (const char* key : {"enable_ema", "change_bias_after_training", "disp_avg"}) {
    options.refuse(key, "false");
  }
  options.refuse("gradient_max_norm", "0");
  options.refuse("acc_freq", "1");
  options.refuse("opt_type", R"("Adam")");
  options.ignore({"stat_file", "stat_file_mode", "profiling", "profiling_file", "enable_profiler",
                  "tensorboard", "tensorboard_log_dir", "tensorboard_freq", "zero_stage",
                  "neighbor_graph_method", "enable_compile", "ema_decay", "ema_ckpt_keep",
                  "enable_tf32", "numb_test"});
}

void TrainingInput::declare(Options& options) {
  options.section("model", model);
  options.section("learning_rate", learning_rate);
  options.section("optimizer", optimizer);
  options.section("loss", loss);
  options.section("training", [&](Options& run) {
    training.declare(run);
    if (!run.has("warmup_steps")) return;
    run("warmup_steps", learning_rate.warmup_steps, "Where older inputs have it.");
    run.check(learning_rate.warmup_steps >= 0, "warmup_steps", "must not be negative");
  });
  options.section("validating", [](Options& validating) {
    validating.refuse("full_validation", "false");
    validating.refuse("ema_full_validation", "false");
    validating.ignore({"validation_freq", "save_best", "save_best_dir", "max_best_ckpt",
                       "validation_metric", "full_val_file", "full_val_start", "compiled_infer",
                       "tf32_infer", "amp_infer"});
  });
  options.refuse("nvnmd");
  options.ignore({"$schema"});
}

}  // namespace deepwell
