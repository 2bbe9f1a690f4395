#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "deepwell/cli/commands.h"
#include "deepwell/cli/console.h"

namespace deepwell::cli {

/// The subcommands, with their flags and what each runs.
class CommandLine {
 public:
  using Action = std::function<void(Exchange&, Console&)>;
  template <class Arguments>
  struct Command {
    CLI::App& flags;
    Arguments& arguments;
  };

  CommandLine();

  /// A command that every rank runs. "graph run" names one below the group "graph".
  template <class Arguments>
  Command<Arguments> add(const std::string& name, const std::string& help,
                         void (*run)(const Arguments&, Exchange&, Console&)) {
    const auto arguments = std::make_shared<Arguments>();
    const auto action = [=](Exchange& exchange, Console& console) {
      run(*arguments, exchange, console);
    };
    return {add_action(name, help, action), *arguments};
  }

  /// A command that is the work of one process.
  template <class Arguments>
  Command<Arguments> add(const std::string& name, const std::string& help,
                         void (*run)(const Arguments&)) {
    const auto arguments = std::make_shared<Arguments>();
    return {add_action(name, help, on_first_rank([=] { run(*arguments); })), *arguments};
  }

  CLI::App& add_action(const std::string& name, const std::string& help, Action action);
  void add_group(const std::string& name, const std::string& help);
  /// Scripts that say `--pt` go on to look for files with PyTorch's suffixes. In such a call, this
  /// sets `suffix` to `pytorch`.
  void follow_backend(CLI::App& command, std::string& suffix, const char* pytorch);
  static Action on_first_rank(std::function<void()> action);

  CLI::App app;
  /// These are set by parsing.
  Action chosen;
  Console::Settings log;
  std::string mpi_log = "master";
  std::optional<int> threads;
  std::string device = "auto";
};

inline constexpr const char* kModelHelp =
    "A model or checkpoint: .dw, .dp, .yaml, .pb, .pt or .pth";

/// A flag of `dp` that would change the result, and is not implemented.
void refuse(CLI::App& command, const std::string& names, int values = 1);
void add_head(CLI::App& command, std::string& head);
void add_adapter(CLI::App& command, std::string& adapter);
/// Both of these.
void add_choices(CLI::App& command, ModelSource& model);
/// Returns the group of flags, of which at most one may be given.
CLI::App& add_data(CLI::App& command, DataSource& source);

// Each is in the file of its name.
void add_training_commands(CommandLine& line);
void add_simulation_commands(CommandLine& line);
void add_ipi_command(CommandLine& line);
void add_model_commands(CommandLine& line);
void add_data_commands(CommandLine& line);
void add_analysis_commands(CommandLine& line);
void add_graph_commands(CommandLine& line);

}  // namespace deepwell::cli
