#include <CLI/CLI.hpp>
#include <chrono>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <map>
#include <optional>
#include <thread>

#include "deepwell/base/error.h"
#include "deepwell/base/text.h"
#include "deepwell/base/threads.h"
#include "deepwell/cli/commands.h"
#include "deepwell/cli/console.h"
#include "deepwell/distributed/mpi_job.h"
#include "deepwell/formats/model_file.h"

namespace deepwell::cli {
namespace {

struct Arguments {
  TrainArguments train;
  FreezeArguments freeze;
  ShowArguments show;
  TestArguments test;
  ChangeBiasArguments change_bias;
  NeighborStatArguments neighbor_stat;
  Console::Settings log;
  std::string mpi_log = "master";
  std::optional<int> threads;
};

/// A flag of `dp` that would change the result, and is not implemented.
void refuse(CLI::App& command, const std::string& names, int values = 1) {
  const auto fail = [names](const CLI::results_t&) -> bool {
    throw CLI::ValidationError(names, "not implemented");
  };
  command.add_option(names, fail)->expected(values)->group("");
}

constexpr const char* kModelHelp = "A model or checkpoint: .dw, .dp, .yaml, .pt or .pth";

void add_head(CLI::App& command, std::string& head) {
  command.add_option("--head,--model-branch", head, "Which head of a multi-task model");
}

void add_adapter(CLI::App& command, std::string& adapter) {
  command.add_option("--adapter", adapter,
                     "An adapter from `freeze --adapter`, to apply to the model");
}

void add_choices(CLI::App& command, ModelSource& model) {
  add_head(command, model.head);
  add_adapter(command, model.adapter);
}

CLI::App& add_data(CLI::App& command, DataSource& source) {
  CLI::App& data = *command.add_option_group("data", "The labelled frames");
  data.add_option("-s,--system", source.system, "A folder, HDF5 file or extended XYZ file");
  data.add_option("-f,--datafile", source.datafile, "A file that lists such paths, one to a line");
  data.add_option("--train-data", source.train_data, "The training data of this input file");
  data.add_option("--valid-data", source.valid_data, "The validation data of this input file");
  data.require_option(0, 1);
  return data;
}

CLI::App& add_command(CLI::App& app, const std::string& name, const std::string& help,
                      Arguments& arguments) {
  const std::map<std::string, LogLevel> levels{{"ERROR", LogLevel::error},
                                               {"WARNING", LogLevel::warning},
                                               {"INFO", LogLevel::info},
                                               {"DEBUG", LogLevel::debug}};
  CLI::App& command = *app.add_subcommand(name, help);
  command
      .add_option("-v,--log-level", arguments.log.level, "ERROR, WARNING, INFO or DEBUG, or 0 to 3")
      ->transform(CLI::CheckedTransformer(levels, CLI::ignore_case))
      ->option_text("LEVEL [INFO]");
  command.add_option("-l,--log-path", arguments.log.path, "Also append the log to this file");
  command.add_option(
      "--threads", arguments.threads,
      "Threads per process. Default: OMP_NUM_THREADS, or else its share of the cores");
  return command;
}

void declare_train(CLI::App& command, TrainArguments& train, std::string& mpi_log) {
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
      .add_option("-m,--mpi-log", mpi_log,
                  "master: rank 0 logs; collect: all do; workers: all do, each to its own log file")
      ->check(CLI::IsMember({"master", "collect", "workers"}));
  refuse(command, "--force-load", 0);
}

void declare_freeze(CLI::App& command, FreezeArguments& freeze) {
  command.add_option("-c,--checkpoint,--checkpoint-folder", freeze.checkpoint.path,
                     "A checkpoint, or the folder of a run");
  command.add_option(
      "-o,--output", freeze.output,
      "The model file. Without a suffix it gets .dw; .dp and .yaml are DeePMD-kit's");
  add_head(command, freeze.checkpoint.head);
  command.add_flag("--adapter", freeze.as_adapter, "Write only what fine-tuning changed");
  refuse(command, "--hessian", 0);
}

void declare_convert(CLI::App& command, FreezeArguments& convert) {
  command.add_option("INPUT", convert.checkpoint.path, kModelHelp)->required()->default_str("");
  command.add_option("OUTPUT", convert.output, "The file to write: .dw, .dp or .yaml")
      ->required()
      ->default_str("")
      ->check([](const std::string& name) {
        const std::string suffix = lowercase(Path(name).extension().string());
        if (suffix == ".dw" || is_deepmd_name(name)) return std::string();
        return fmt::format(
            "must end in .dw, .dp or .yaml. DeePMD-kit makes its other formats from those: dp "
            "convert-backend model.dp {}",
            name);
      });
  add_choices(command, convert.checkpoint);
  command.add_flag("--atomic-virial")->group("");  // Every model here gives them.
}

void declare_show(CLI::App& command, ShowArguments& show) {
  command.add_option("INPUT", show.model.path, kModelHelp)->required();
  command.add_option("ATTRIBUTES", show.attributes, "What to print; by default all but parameters")
      ->default_str("")
      ->check(CLI::IsMember(
          {"model-branch", "type-map", "descriptor", "fitting-net", "size", "parameters"}));
  add_choices(command, show.model);
}

void declare_test(CLI::App& command, TestArguments& test) {
  command.add_option("-m,--model", test.model.path, kModelHelp);
  add_data(command, test.data);
  command.add_option("-n,--numb-test", test.numb_test, "Frames per system; 0 means all")
      ->check(CLI::NonNegativeNumber);
  command.add_flag("--shuffle-test", test.shuffle_test, "Take the frames in random order");
  command.add_option("-r,--rand-seed", test.rand_seed, "The seed of that order");
  command.add_option("-d,--detail-file", test.detail_file,
                     "Write labels and predictions to files with this prefix");
  command.add_flag("-a,--atomic", test.atomic, "Also compare atomic energies");
  add_choices(command, test.model);
}

void declare_change_bias(CLI::App& command, ChangeBiasArguments& change) {
  command.add_option("INPUT", change.model.path, kModelHelp)->required();
  add_choices(command, change.model);
  add_data(command, change.data)
      .add_option("-b,--bias-value", change.values, "The offsets themselves, by type")
      ->default_str("");
  command
      .add_option("-m,--mode", change.mode,
                  "change: fit what the model leaves unexplained; set: fit the labels themselves")
      ->check(CLI::IsMember({"change", "set"}));
  command
      .add_option("-n,--numb-batch", change.batches, "Batches of 512 atoms per system; 0 means all")
      ->check(CLI::NonNegativeNumber);
  command.add_option("-o,--output", change.output, "Default: INPUT_updated.dw");
}

void declare_neighbor_stat(CLI::App& command, NeighborStatArguments& stat) {
  command.add_option("-s,--system", stat.system, "A folder, HDF5 file or extended XYZ file");
  command.add_option("-r,--rcut", stat.rcut, "The cutoff radius, Å")->required()->default_str("");
  command.add_option("-t,--type-map", stat.type_map, "The elements, in the order of the counts")
      ->default_str("");
  command.add_flag("--mixed-type,--one-type", stat.mixed_type, "Count all types together");
}

void declare(CLI::App& app, Arguments& arguments) {
  app.option_defaults()->always_capture_default();
  app.set_version_flag("--version", "Deepwell " DEEPWELL_VERSION);
  app.require_subcommand(1);
  // Scripts written for `dp` name a back end, of which there is only one here.
  app.add_flag(
         "--tf,--tensorflow,--pt,--pytorch,--pt-expt,--pytorch-exportable,--jax,--pd,--paddle")
      ->group("");
  app.add_option("-b,--backend")->group("");

  declare_train(add_command(app, "train", "Train a model", arguments), arguments.train,
                arguments.mpi_log);
  declare_freeze(add_command(app, "freeze", "Turn a checkpoint into a model file", arguments),
                 arguments.freeze);
  declare_convert(add_command(app, "convert-backend", "Write a model in another format", arguments),
                  arguments.freeze);
  declare_show(
      add_command(app, "show", "Print a model's types, heads, architecture and size", arguments),
      arguments.show);
  declare_test(add_command(app, "test", "Measure a model's errors on labelled data", arguments),
               arguments.test);
  declare_change_bias(
      add_command(app, "change-bias", "Refit a model's per-element offsets", arguments),
      arguments.change_bias);
  declare_neighbor_stat(
      add_command(app, "neighbor-stat", "Count neighbours, to choose sel", arguments),
      arguments.neighbor_stat);
  app.add_subcommand("doc-train-input", "Print the reference of the input file");
}

int choose_threads(const Arguments& arguments, int own_cores) {
  if (arguments.threads) return *arguments.threads;
  const char* variable = std::getenv("OMP_NUM_THREADS");
  if (variable == nullptr || *variable == '\0') return own_cores;
  const std::optional<int> count =
      to_number<int>(split(variable, ',')[0]);  // It may list nested levels.
  if (!count) throw Error("OMP_NUM_THREADS is '{}', not a number", variable);
  return *count;
}

Console::Settings log_settings(const Arguments& arguments, const Exchange& exchange) {
  Console::Settings settings = arguments.log;
  if (exchange.rank() == 0) return settings;
  settings.prefix = fmt::format("rank {}: ", exchange.rank());
  if (arguments.mpi_log == "workers" && !settings.path.empty())
    settings.path += fmt::format(".{}", exchange.rank());
  if (arguments.mpi_log == "master") settings.level = std::min(settings.level, LogLevel::error);
  return settings;
}

void dispatch(const std::string& command, const Arguments& arguments, Exchange& exchange,
              Console& console) {
  if (command == "train") return train(arguments.train, exchange, console);
  if (exchange.rank() > 0) return;  // The other commands are the work of one process.
  if (command == "freeze" || command == "convert-backend") freeze(arguments.freeze);
  if (command == "show") show(arguments.show);
  if (command == "change-bias") change_bias(arguments.change_bias);
  if (command == "test") test(arguments.test);
  if (command == "neighbor-stat") neighbor_stat(arguments.neighbor_stat);
  if (command == "doc-train-input") std::cout << input_reference();
}

int run(const std::string& command, const Arguments& arguments) {
  Exchange alone;
  std::unique_ptr<MpiJob> mpi;
  std::optional<Console> console;
  try {
    mpi = join_mpi_job();
    Exchange& exchange = mpi ? *mpi : alone;
    console.emplace(log_settings(arguments, exchange));
    set_thread_count(choose_threads(arguments, mpi ? mpi->own_cores() : available_cores()));
    dispatch(command, arguments, exchange, *console);
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    // Most errors strike all ranks alike. Rank 0 gets time to end the job, so they are told once.
    if (mpi && mpi->rank() > 0) std::this_thread::sleep_for(std::chrono::seconds(1));
    log_message(LogLevel::error, error.what());
    if (mpi && mpi->size() > 1) mpi->abort_all();
    return EXIT_FAILURE;
  }
}

}  // namespace
}  // namespace deepwell::cli

int main(int argc, char** argv) try {
  deepwell::cli::Arguments arguments;
  CLI::App app("Deepwell trains and tests machine-learned interatomic potentials.", "deepwell");
  deepwell::cli::declare(app, arguments);
  CLI11_PARSE(app, argc, argv);
  return deepwell::cli::run(app.get_subcommands().front()->get_name(), arguments);
} catch (const std::exception& error) {
  std::cerr << "deepwell: " << error.what() << '\n';
  return EXIT_FAILURE;
}
