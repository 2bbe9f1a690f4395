#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// The subcommands. The files in flags/ have the help for each argument.

namespace deepwell {
class Exchange;
}

namespace deepwell::cli {

class Console;

/// A model file, one of its heads, and an adapter to apply to it.
struct ModelSource {
  std::string path, head, adapter;
};

struct TrainArguments {
  std::string input;
  std::string output = "out.json";
  std::string checkpoint_suffix = ".dw";
  /// At most one is given.
  std::string init_model, restart, finetune;
  std::string head, adapter;
  bool use_pretrain_script = false;
  bool skip_neighbor_stat = false;
  /// Whether the input's newest checkpoint, if there is one, takes the place of those.
  bool resume = false;
  /// HOST:PORT, of a parameter server to run or to work for, and the file of its secrets.
  std::string listen, join, credentials;
  /// The folder of the browser's page, for the server to offer.
  std::string page;
  double patience = 600;  // s
};
/// Both return early, with a checkpoint, after request_stop().
void train(const TrainArguments& arguments, Exchange& exchange, Console& console);
void serve(const TrainArguments& arguments, Exchange& exchange, Console& console);

struct FreezeArguments {
  ModelSource checkpoint{"."};
  std::string output = "frozen_model";
  std::string suffix = ".dw";  // For an output that has none.
  bool as_adapter = false;
};
/// Also convert-backend, which takes any model file for a checkpoint.
void freeze(const FreezeArguments& arguments);

struct ShowArguments {
  ModelSource model;
  /// Empty means all.
  std::vector<std::string> attributes;
};
void show(const ShowArguments& arguments);

/// One of these is given.
struct DataSource {
  std::string system = ".";
  std::string datafile, train_data, valid_data;
};

struct TestArguments {
  ModelSource model{"frozen_model"};
  DataSource data;
  std::string detail_file;
  std::size_t numb_test = 0;
  std::optional<std::int64_t> rand_seed;
  bool shuffle_test = false;
  bool atomic = false;
};
void test(const TestArguments& arguments);

struct ChangeBiasArguments {
  ModelSource model;
  DataSource data;
  std::vector<double> values;
  std::string mode = "change";
  std::int64_t batches = 0;
  std::string output;
};
void change_bias(const ChangeBiasArguments& arguments);

struct NeighborStatArguments {
  std::string system = ".";
  double rcut = 0;
  std::vector<std::string> type_map;
  bool mixed_type = false;
};
void neighbor_stat(const NeighborStatArguments& arguments);

/// The reference page of input.json, in Markdown.
std::string input_reference();
/// The same as a JSON Schema.
std::string input_schema();

}  // namespace deepwell::cli
