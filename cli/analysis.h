#pragma once

#include "deepwell/cli/commands.h"

// The subcommands that look at data, alone or through a model.

namespace deepwell::cli {

struct ModelDeviArguments {
  std::vector<std::string> models{"graph.000", "graph.001", "graph.002", "graph.003"};
  std::string head;
  DataSource data;
  std::string output = "model_devi.out";
  std::int64_t frequency = 1;
  bool real_error = false;
  bool atomic = false;
  std::optional<double> relative, relative_v;
};
void model_devi(const ModelDeviArguments& arguments);

struct EvalDescArguments {
  ModelSource model{"frozen_model"};
  DataSource data;
  std::string output = "desc";
  std::string dtype = "native";
};
void eval_desc(const EvalDescArguments& arguments);

struct DataTarget {
  std::string path;
  /// Empty to go by the suffix.
  std::string format;
};

struct LabelArguments {
  ModelSource model{"frozen_model"};
  DataSource data;
  DataTarget output;
  bool atomic = false;
};
void label(const LabelArguments& arguments);

struct ConvertArguments {
  std::string input;
  DataTarget output;
  std::vector<std::string> type_map, sel_type, keep, keep_atomic;
};
void convert(const ConvertArguments& arguments);

struct CheckArguments {
  std::vector<std::string> inputs;
  std::size_t most = 10;
};
void check(const CheckArguments& arguments);

struct InitArguments {
  std::vector<std::string> data, validation, type_map;
  std::string output = "input.json";
  double rcut = 6;  // Å
  std::optional<std::int64_t> steps;
};
void init(const InitArguments& arguments);

struct ReportArguments {
  ModelSource model{"frozen_model"};
  DataSource data;
  std::vector<std::string> curves;
  std::string output = "report.html";
  bool atomic = false;
};
void report(const ReportArguments& arguments);

struct CompressArguments {
  ModelSource model{"frozen_model"};
  std::string output = "frozen_model_compressed";
  std::string training_script;
  std::string suffix = ".dw";  // For an output that has none.
};
void compress(const CompressArguments& arguments);

}  // namespace deepwell::cli
