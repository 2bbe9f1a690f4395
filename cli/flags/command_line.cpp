#include "deepwell/cli/flags/command_line.h"

#include "deepwell/runtime/profile.h"
#include "deepwell/train/exchange.h"

namespace deepwell::cli {
namespace {

CommandLine::Action profiled(CommandLine::Action action) {
  return [action = std::move(action)](Exchange& exchange, Console& console) {
    start_profile();
    action(exchange, console);
    const std::string table = finish_profile();
    for (std::size_t start = 0, end = 0; start < table.size(); start = end + 1) {
      end = std::min(table.find('\n', start), table.size());
      log_info("{}", table.substr(start, end - start));
    }
  };
}

}  // namespace

CommandLine::CommandLine()
    : app("Deepwell trains and tests machine-learned interatomic potentials.", "deepwell") {
  app.option_defaults()->always_capture_default();
  app.set_version_flag("--version", "Deepwell " DEEPWELL_VERSION);
  // Required by CLI11 itself, its absence would be reported in place of an unknown word.
  app.require_subcommand(0, 1);
  app.callback([this] {
    if (!chosen) throw CLI::RequiredError::Subcommand(1);
  });
  // Scripts written for `dp` name a back end, of which there is only one here.
  app.add_flag("--pt,--pytorch",
               "Name files .pt and .pth, as DP-GEN expects; they hold our format");
  app.add_flag("--tf,--tensorflow,--pt-expt,--pytorch-exportable,--jax,--pd,--paddle")->group("");
  app.add_option("-b,--backend")->group("");

  add_training_commands(*this);
  add_model_commands(*this);
  add_data_commands(*this);
  add_analysis_commands(*this);
  add_graph_commands(*this);
  add_simulation_commands(*this);
  add_ipi_command(*this);
}

void CommandLine::add_group(const std::string& name, const std::string& help) {
  app.add_subcommand(name, help)->require_subcommand(1);
}

CLI::App& CommandLine::add_action(const std::string& name, const std::string& help, Action action) {
  const std::size_t space = name.find(' ');
  CLI::App& parent = space == std::string::npos ? app : *app.get_subcommand(name.substr(0, space));
  CLI::App& command = *parent.add_subcommand(name.substr(space + 1), help);
  const CLI::Option* profile = command.add_flag("--profile", "Log the time per kernel and module");
  command.callback([this, profile, action = std::move(action)] {
    chosen = *profile ? profiled(action) : action;
  });

  const std::map<std::string, LogLevel> levels{{"ERROR", LogLevel::error},
                                               {"WARNING", LogLevel::warning},
                                               {"INFO", LogLevel::info},
                                               {"DEBUG", LogLevel::debug}};
  command.add_option("-v,--log-level", log.level, "ERROR, WARNING, INFO or DEBUG, or 0 to 3")
      ->transform(CLI::CheckedTransformer(levels, CLI::ignore_case))
      ->option_text("LEVEL [INFO]");
  command.add_option("-l,--log-path", log.path, "Also append the log to this file");
  command.add_option(
      "--threads", threads,
      "Threads per process. Default: OMP_NUM_THREADS, or else its share of the cores");
  command.add_option("--device", device,
                     "auto, cpu, cuda or cuda:N. auto is DEEPWELL_DEVICE, or else cpu");
  return command;
}

void CommandLine::follow_backend(CLI::App& command, std::string& suffix, const char* pytorch) {
  command.parse_complete_callback([this, &suffix, pytorch] {
    const CLI::results_t& named = app.get_option("--backend")->results();
    const bool is_named = named == CLI::results_t{"pt"} || named == CLI::results_t{"pytorch"};
    if (is_named || app.count("--pt") > 0) suffix = pytorch;
  });
}

CommandLine::Action CommandLine::on_first_rank(std::function<void()> action) {
  return [action = std::move(action)](Exchange& exchange, Console& /*console*/) {
    if (exchange.rank() == 0) action();
  };
}

void refuse(CLI::App& command, const std::string& names, int values) {
  const auto fail = [names](const CLI::results_t&) -> bool {
    throw CLI::ValidationError(names, "not implemented");
  };
  command.add_option(names, fail)->expected(values)->group("");
}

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

}  // namespace deepwell::cli
