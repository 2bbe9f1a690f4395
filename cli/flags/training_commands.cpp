#include <csignal>

#include "deepwell/cli/flags/command_line.h"
#include "deepwell/train/stop.h"

namespace deepwell::cli {
namespace {

/// Schedulers send these ahead of a time limit or a pre-emption. Other commands just end on them.
template <auto kCommand>
void stopping_on_signals(const TrainArguments& arguments, Exchange& exchange, Console& console) {
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { request_stop(); };
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGTERM, SIGUSR1}) sigaction(signal, &action, nullptr);
  kCommand(arguments, exchange, console);
}

/// Returns the flags, which are all about the process that keeps the files.
std::vector<CLI::Option*> add_run_flags(CLI::App& command, TrainArguments& run) {
  auto* restart =
      command.add_option("-r,--restart", run.restart, "Continue from this checkpoint, exactly");
  auto* init = command
                   .add_option("-i,--init-model,-f,--init-frz-model", run.init_model,
                               "Start a new run from this model's weights and statistics")
                   ->excludes(restart);
  add_adapter(command, run.adapter);
  refuse(command, "--force-load", 0);
  return {
      restart,
      init,
      command
          .add_option("-t,--finetune", run.finetune,
                      "The same, under the input's type_map, and with the offsets refitted")
          ->excludes(restart, init),
      command
          .add_option("--model-branch,--head", run.head,
                      "Which head of that model; RANDOM for a new one")
          ->excludes(restart),
      command.get_option("--adapter"),
      command.add_flag("--use-pretrain-script", run.use_pretrain_script,
                       "Take the model's settings from its file, not from the input"),
      command.add_flag("--resume,!--no-resume", run.resume,
                       "Continue from the input's newest checkpoint, if there is one"),
      command.add_option("-o,--output", run.output, "Where to write the input with its defaults"),
      command.add_flag("--skip-neighbor-stat", run.skip_neighbor_stat,
                       "Do not count the neighbours in all frames first, unless sel is auto"),
      command
          .add_option("--page", run.page,
                      "The folder that `./run demo` builds, which the parameter server then offers "
                      "at /live/, on its present weights")
          ->check(CLI::ExistingDirectory),
      command.add_option("--listen", run.listen,
                         "HOST:PORT of the parameter server; port 0 is any that is free")};
}

void add_credentials(CLI::App& command, TrainArguments& run) {
  command.add_option("--credentials", run.credentials,
                     "The file of the server's token and certificate, which it makes. Default "
                     "beyond loopback: deepwell.credentials");
}

void add_train(CommandLine& line) {
  const auto [command, train] = line.add("train", "Train a model", stopping_on_signals<cli::train>);
  command.add_option(
      "INPUT", train.input,
      "The input file, JSON or YAML. With --join, it only names the model to insist on");
  const std::vector<CLI::Option*> run_flags = add_run_flags(command, train);
  auto* join =
      command.add_option("--join", train.join, "Work for the parameter server at HOST:PORT");
  for (CLI::Option* flag : run_flags) join->excludes(flag);
  add_credentials(command, train);
  line.follow_backend(command, train.checkpoint_suffix, ".pt");
  command
      .add_option("--patience", train.patience,
                  "Seconds for which a worker tries to reach its server")
      ->check(CLI::NonNegativeNumber);
  command
      .add_option("-m,--mpi-log", line.mpi_log,
                  "master: rank 0 logs; collect: all do; workers: all do, each to its own log file")
      ->check(CLI::IsMember({"master", "collect", "workers"}));
}

void add_serve(CommandLine& line) {
  const auto [command, serve] = line.add("serve", "Run a parameter server, for `train --join`",
                                         stopping_on_signals<cli::serve>);
  serve.listen = "127.0.0.1:7700";
  serve.resume = true;
  command.add_option("INPUT", serve.input, "The input file, JSON or YAML")->required();
  add_run_flags(command, serve);
  add_credentials(command, serve);
  line.follow_backend(command, serve.checkpoint_suffix, ".pt");
}

}  // namespace

void add_training_commands(CommandLine& line) {
  add_train(line);
  add_serve(line);
}

}  // namespace deepwell::cli
