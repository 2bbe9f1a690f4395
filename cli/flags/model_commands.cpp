#include "deepwell/base/text.h"
#include "deepwell/cli/flags/command_line.h"
#include "deepwell/formats/model_file.h"

namespace deepwell::cli {
namespace {

void add_freeze(CommandLine& line) {
  const auto [command, freeze] =
      line.add("freeze", "Turn a checkpoint into a model file", cli::freeze);
  command.add_option("-c,--checkpoint,--checkpoint-folder", freeze.checkpoint.path,
                     "A checkpoint, or the folder of a run");
  command.add_option(
      "-o,--output", freeze.output,
      "The model file. Without a suffix it gets .dw; .dp and .yaml are DeePMD-kit's");
  add_head(command, freeze.checkpoint.head);
  command.add_flag("--adapter", freeze.as_adapter, "Write only what fine-tuning changed");
  refuse(command, "--hessian", 0);
  line.follow_backend(command, freeze.suffix, ".pth");
}

void add_convert(CommandLine& line) {
  const auto [command, convert] =
      line.add("convert-backend", "Write a model in another format", freeze);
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

void add_show(CommandLine& line) {
  const auto [command, show] =
      line.add("show", "Print a model's types, heads, architecture and size", cli::show);
  command.add_option("INPUT", show.model.path, kModelHelp)->required();
  command.add_option("ATTRIBUTES", show.attributes, "What to print; by default all but parameters")
      ->default_str("")
      ->check(CLI::IsMember(
          {"model-branch", "type-map", "descriptor", "fitting-net", "size", "parameters"}));
  add_choices(command, show.model);
}

void add_change_bias(CommandLine& line) {
  const auto [command, change] =
      line.add("change-bias", "Refit a model's per-element offsets", change_bias);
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

}  // namespace

void add_model_commands(CommandLine& line) {
  add_freeze(line);
  add_convert(line);
  add_show(line);
  add_change_bias(line);
}

}  // namespace deepwell::cli
