#include "deepwell/cli/analysis.h"
#include "deepwell/cli/flags/command_line.h"

namespace deepwell::cli {
namespace {

constexpr const char* kDataHelp = "Folders, HDF5 files or extended XYZ files";

void add_model_and_data(CLI::App& command, ModelSource& model, DataSource& data) {
  command.add_option("-m,--model", model.path, kModelHelp);
  add_choices(command, model);
  add_data(command, data);
}

void add_target(CLI::App& command, const std::string& names, DataTarget& target) {
  command.add_option(names, target.path, "The data to write, which must not exist yet")->required();
  command
      .add_option("--format", target.format,
                  "By default hdf5 or xyz if the suffix says so, and otherwise npy")
      ->check(CLI::IsMember({"npy", "raw", "hdf5", "xyz"}));
}

void add_model_devi(CommandLine& line) {
  const auto [command, devi] =
      line.add("model-devi", "Measure how far several models disagree", model_devi);
  command.add_option("-m,--models", devi.models, "The committee");
  add_head(command, devi.head);
  command.add_option("-s,--system", devi.data.system, "A folder, HDF5 file or extended XYZ file");
  command.add_option("-o,--output", devi.output, "The file to append to");
  command.add_option("-f,--frequency", devi.frequency, "The steps between two frames")
      ->check(CLI::Range(1, 1'000'000'000));
  command.add_flag("--real_error", devi.real_error,
                   "Deviations from the labels, not from the mean");
  command.add_flag("--atomic", devi.atomic, "Add a column for the force on each atom");
  command
      .add_option("--relative", devi.relative, "Divide by the size of the force plus this level")
      ->check(CLI::NonNegativeNumber);
  command.add_option("--relative_v", devi.relative_v, "The same for the virial")
      ->check(CLI::NonNegativeNumber);
}

void add_eval_desc(CommandLine& line) {
  const auto [command, desc] = line.add("eval-desc", "Write each atom's descriptor", eval_desc);
  add_model_and_data(command, desc.model, desc.data);
  command.add_option("-o,--output", desc.output,
                     "The folder, which gets a .npy file for each system");
  command.add_option("--dtype", desc.dtype, "native is fp64")
      ->check(CLI::IsMember({"native", "fp16", "fp32", "fp64"}));
}

void add_label(CommandLine& line) {
  const auto [command, label] =
      line.add("label", "Write a model's predictions as a data set", cli::label);
  add_model_and_data(command, label.model, label.data);
  add_target(command, "-o,--output", label.output);
  command.add_flag("-a,--atomic", label.atomic, "Also write each atom's share");
}

void add_convert_data(CommandLine& line) {
  const auto [command, convert] = line.add("convert", "Write data in another format", cli::convert);
  command.add_option("INPUT", convert.input, "A folder, HDF5 file or extended XYZ file")
      ->required();
  add_target(command, "OUTPUT", convert.output);
  command
      .add_option("-t,--type-map", convert.type_map,
                  "The order of the elements, or the names of numbered types")
      ->default_str("");
  command.add_option("--keep", convert.keep, "Further arrays or keys, with numbers for each frame")
      ->default_str("");
  command.add_option("--keep-atomic", convert.keep_atomic, "The same, with numbers for each atom")
      ->default_str("");
  command
      .add_option(
          "--sel-type", convert.sel_type,
          "The elements that an atomic dipole, polarizability or DOS is given for, if not for all")
      ->default_str("");
}

void add_check(CommandLine& line) {
  const auto [command, check] =
      line.add("check", "Describe data, and list its doubtful frames", cli::check);
  command.add_option("DATA", check.inputs, kDataHelp)->required()->default_str("");
  command.add_option("-n,--most", check.most, "The longest list to print; 0 means no limit")
      ->check(CLI::NonNegativeNumber);
}

void add_init(CommandLine& line) {
  const auto [command, init] = line.add("init", "Write an input that suits some data", cli::init);
  command.add_option("DATA", init.data, kDataHelp)->required()->default_str("");
  command.add_option("--validation", init.validation, "Data to measure the errors on")
      ->default_str("");
  command.add_option("-o,--output", init.output, "The file to write, which must not exist yet");
  command.add_option("-t,--type-map", init.type_map, "The elements. Default: those of the data")
      ->default_str("");
  command.add_option("-r,--rcut", init.rcut, "The cutoff radius, Å");
  command.add_option("-n,--steps", init.steps, "Default: ten epochs, and at least 3,000")
      ->check(CLI::PositiveNumber);
}

void add_report(CommandLine& line) {
  const auto [command, report] =
      line.add("report", "Write a page with a model's errors and learning curves", cli::report);
  add_model_and_data(command, report.model, report.data);
  command.add_option("-c,--curve", report.curves, "Default: the lcurve.out beside the model")
      ->default_str("");
  command.add_option("-o,--output", report.output, "The HTML file");
  command.add_flag("-a,--atomic", report.atomic, "Compare each atom's share, as test does");
}

void add_compress(CommandLine& line) {
  const auto [command, compress] =
      line.add("compress", "Measure the error of a model's tables, and copy it", cli::compress);
  command.add_option("-i,--input", compress.model.path, kModelHelp);
  add_choices(command, compress.model);
  command.add_option("-o,--output", compress.output, "The model file to write");
  command.add_option("-t,--training-script", compress.training_script,
                     "Measure on the training data of this input file");
  // The tables choose their own fineness and range.
  for (const char* names :
       {"-s,--step", "-e,--extrapolate", "-f,--frequency", "-c,--checkpoint-folder", "--mpi-log"}) {
    command.add_option(names)->group("");
  }
  line.follow_backend(command, compress.suffix, ".pth");
}

}  // namespace

void add_analysis_commands(CommandLine& line) {
  add_compress(line);
  add_model_devi(line);
  add_eval_desc(line);
  add_label(line);
  add_convert_data(line);
  add_check(line);
  add_init(line);
  add_report(line);
}

}  // namespace deepwell::cli
