#include "deepwell/cli/flags/command_line.h"

namespace deepwell::cli {
namespace {

void add_train(CommandLine& line) {
  const auto [command, train] = line.add("train", "Train a model", cli::train);
  command.add_option("INPUT", train.input, "The input file, JSON or YAML")->required();
  auto* restart =
      command.add_option("-r,--restart", train.restart, "Continue from this checkpoint, exactly");
  auto* init = command
                   .add_option("-i,--init-model,-f,--init-frz-model", train.init_model,
                               "Start a new run from this model's weights and statistics")
                   ->excludes(restart);
  command
      .add_option("-t,--finetune", train.finetune,
                  "The same, under the input's type_map, and with the offsets refitted")
      ->excludes(restart, init);
  command
      .add_option("--model-branch,--head", train.head,
                  "Which head of that model; RANDOM for a new one")
      ->excludes(restart);
  add_adapter(command, train.adapter);
  command.add_flag("--use-pretrain-script", train.use_pretrain_script,
                   "Take the model's settings from its file, not from the input");
  command.add_option("-o,--output", train.output, "Where to write the input with its defaults");
  command.add_flag("--skip-neighbor-stat", train.skip_neighbor_stat,
                   "Do not count the neighbours in all frames first, unless sel is auto");
  command
      .add_option("-m,--mpi-log", line.mpi_log,
                  "master: rank 0 logs; collect: all do; workers: all do, each to its own log file")
      ->check(CLI::IsMember({"master", "collect", "workers"}));
  refuse(command, "--force-load", 0);
  line.follow_backend(command, train.checkpoint_suffix, ".pt");
}

}  // namespace

void add_training_commands(CommandLine& line) { add_train(line); }

}  // namespace deepwell::cli
