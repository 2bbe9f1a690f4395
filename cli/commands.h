#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// The subcommands. main.cpp has the help for each argument.

namespace deepwell {
class Exchange;
}

namespace deepwell::cli {

class Console;

struct TrainArguments {
  std::string input;
  std::string output = "out.json";
  std::string init_model;
  std::string restart;
  bool use_pretrain_script = false;
  bool skip_neighbor_stat = false;
};
void train(const TrainArguments& arguments, Exchange& exchange, Console& console);

struct FreezeArguments {
  std::string checkpoint = ".";
  std::string output = "frozen_model";
  std::string head;
};
/// Also convert-backend, which takes any model file for a checkpoint.
void freeze(const FreezeArguments& arguments);

struct ShowArguments {
  std::string model, head;
  /// Empty means all.
  std::vector<std::string> attributes;
};
void show(const ShowArguments& arguments);

struct TestArguments {
  std::string model = "frozen_model";
  std::string head;
  std::string system = ".";
  std::string datafile, train_data, valid_data;
  std::string detail_file;
  std::size_t numb_test = 0;
  std::optional<std::int64_t> rand_seed;
  bool shuffle_test = false;
  bool atomic = false;
};
void test(const TestArguments& arguments);

struct NeighborStatArguments {
  std::string system = ".";
  double rcut = 0;
  std::vector<std::string> type_map;
  bool mixed_type = false;
};
void neighbor_stat(const NeighborStatArguments& arguments);

/// The reference page of input.json, in Markdown.
std::string input_reference();

}  // namespace deepwell::cli
