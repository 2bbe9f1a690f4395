#include <iostream>

#include "deepwell/cli/flags/command_line.h"

namespace deepwell::cli {
namespace {

void add_test(CommandLine& line) {
  const auto [command, test] =
      line.add("test", "Measure a model's errors on labelled data", cli::test);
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

void add_neighbor_stat(CommandLine& line) {
  const auto [command, stat] =
      line.add("neighbor-stat", "Count neighbours, to choose sel", neighbor_stat);
  command.add_option("-s,--system", stat.system, "A folder, HDF5 file or extended XYZ file");
  command.add_option("-r,--rcut", stat.rcut, "The cutoff radius, Å")->required()->default_str("");
  command.add_option("-t,--type-map", stat.type_map, "The elements, in the order of the counts")
      ->default_str("");
  command.add_flag("--mixed-type,--one-type", stat.mixed_type, "Count all types together");
}

void print_reference(const std::string& kind) {
  std::cout << (kind == "json_schema" ? input_schema() : input_reference());
}

void add_input_reference(CommandLine& line) {
  const auto [command, kind] =
      line.add("doc-train-input", "Print the reference of the input file", print_reference);
  command.add_option("--out-type", kind, "markdown, the default, or json_schema for editors")
      ->check(CLI::IsMember({"markdown", "json_schema"}));
}

}  // namespace

void add_data_commands(CommandLine& line) {
  add_test(line);
  add_neighbor_stat(line);
  add_input_reference(line);
}

}  // namespace deepwell::cli
