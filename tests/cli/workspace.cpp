#include "cli/workspace.h"

#include <algorithm>
#include <catch2/catch_test_macros.hpp>

#include "deepwell/formats/model_file.h"
#include "support/numbers.h"
#include "support/shell.h"

namespace deepwell::testing {

double Finished::number(std::string_view title) const {
  const std::size_t line = log.rfind(title);
  INFO(title << " in\n" << log);
  REQUIRE(line != std::string::npos);
  return std::stod(log.substr(log.find(':', line) + 1));
}

Finished Workspace::run(const std::string& command) const {
  const ScratchFolder outside;
  const int status = run_shell(
      path(),
      fmt::format(
          "export PATH={}:{}:$PATH OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 "
          "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe "
          "OMPI_MCA_rmaps_base_oversubscribe=1; ({}) >{} 2>&1",
          shell_word(Path(DEEPWELL_PROGRAM).parent_path()),
          shell_word(Path(DEEPWELL_MPIEXEC).parent_path()), command, shell_word(outside / "log")));
  return {status, read_file(outside / "log")};
}

Finished Workspace::succeed(const std::string& command) const {
  Finished finished = run(command);
  INFO(command << "\n" << finished.log);
  REQUIRE(finished.status == 0);
  return finished;
}

void Workspace::check_refused(const std::string& command, std::string_view words) const {
  const Finished finished = run(command);
  INFO(command << "\n" << finished.log);
  CHECK((finished.status > 0 && finished.status < 124));
  CHECK(finished.says(words));
}

void Workspace::write_input(const Path& name, std::string_view patch) const {
  Json input = Json::parse(R"({
    "model": {"type_map": ["O", "H"],
              "descriptor": {"type": "se_e2_a", "rcut": 4.5, "neuron": [8, 16], "seed": 1},
              "fitting_net": {"neuron": [16, 16], "seed": 1}},
    "learning_rate": {"start_lr": 0.003, "stop_lr": 0.001, "decay_steps": 2},
    "loss": {"start_pref_v": 0.1, "limit_pref_v": 1},
    "training": {"training_data": {"batch_size": 1}, "validation_data": {"numb_btch": 3},
                 "numb_steps": 12, "disp_freq": 2, "save_freq": 4, "seed": 1}})");
  input["training"]["training_data"]["systems"] = source_path("examples/data/water/train.xyz");
  input["training"]["validation_data"]["systems"] =
      source_path("examples/data/water/validation.xyz");
  input.merge_patch(Json::parse(patch));
  write(name, input.dump(2));
}

void Workspace::write_tiny_input(const Path& name, std::string_view patch) const {
  Json changes = Json::parse(R"({
    "model": {"type_map": ["C", "H", "O"], "descriptor": {"neuron": [2, 4], "axis_neuron": 2},
              "fitting_net": {"neuron": [4]}},
    "loss": {"start_pref_v": 0, "limit_pref_v": 0}})");
  for (const char* part : {"training_data", "validation_data"})
    changes["training"][part]["systems"] = data("ethanol/validation.xyz");
  changes.merge_patch(Json::parse(patch));
  write_input(name, changes.dump());
}

std::string reference(std::string_view relative) {
  return (shared_path("reference/models") / relative).string();
}

std::string data(std::string_view relative) {
  return (source_path("examples/data") / relative).string();
}

double model_difference(const Path& a, const Path& b) {
  const State others = state_of(*load_model(b));
  double largest = 0;
  for (const auto& [path, array] : state_of(*load_model(a))) {
    largest = std::max(largest, max_difference(array, others.at(path)));
  }
  return largest;
}

}  // namespace deepwell::testing
