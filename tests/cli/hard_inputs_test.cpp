#include <algorithm>
#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <cmath>

#include "cli/columns.h"
#include "cli/workspace.h"
#include "deepwell/base/text.h"
#include "deepwell/formats/config_file.h"
#include "support/shell.h"

namespace deepwell::testing {
namespace {

/// A copy of one folder of reference/hard-inputs.
struct HardCase : Workspace {
  explicit HardCase(const Path& folder) : spec(read_config(folder / "case.json")) {
    succeed(fmt::format("cp -r {}/. . && chmod -R u+w .", shell_word(folder)));
  }

  std::string command() const {
    std::string text = "deepwell";
    for (const Json& argument : spec["args"]) text += " " + shell_word(argument);
    return text;
  }

  /// What `test` is given. The folder stands for a list of its files.
  std::string location() const { return spec["args"][3] == "-s" ? spec["args"][4] : Json("."); }

  /// False if the case is not one to refuse.
  bool check_refusal(const std::string& line) const {
    for (const Json& word : spec.value("refuse", Json::array()))
      check_refused(line, word.get<std::string>());
    return spec.contains("refuse");
  }

  Json spec;
};

void for_each_hard_case(FunctionRef<void(const HardCase&)> check) {
  int cases = 0;
  for (const auto& entry :
       std::filesystem::directory_iterator(shared_path("reference/hard-inputs"))) {
    if (!entry.is_directory()) continue;
    INFO(entry.path());
    check(HardCase(entry.path()));
    ++cases;
  }
  CHECK(cases >= 24);
}

TEST_CASE("hard inputs give the right errors, or a refusal that names the cause") {
  const std::map<std::string, std::string> titles{
      {"energy", "Energy RMSE/Natoms"}, {"force", "Force  RMSE"}, {"virial", "Virial RMSE/Natoms"}};
  for_each_hard_case([&](const HardCase& hard) {
    if (hard.check_refusal(hard.command())) return;
    const Finished finished = hard.succeed(hard.command() + " && " + hard.command());
    for (const Json& label : hard.spec.value("labels", Json::array()))
      CHECK(finished.number(titles.at(label)) < 1e-8);
    const Json errors = hard.spec.value("rmse", Json::object());
    for (const auto& [label, expected] : errors.items()) {
      CHECK(std::abs(finished.number(titles.at(label)) / expected.get<double>() - 1) <
            1e-6);  // Seven digits are printed.
    }
    const Json rows = hard.spec.value("rows", Json::object());
    for (const auto& [file, expected] : rows.items())
      CHECK(split(hard.read(file), '\n').size() - 2 == expected);

    if (!hard.spec.value("also_compressed", false)) return;
    const Finished compressed =
        hard.succeed("deepwell compress -i model.dp -o small.dw && deepwell test -m small.dw -s " +
                     hard.location());
    for (const Json& label : hard.spec["labels"]) CHECK(compressed.number(titles.at(label)) < 1e-8);
  });
}

TEST_CASE("model-devi reads hard inputs as test does") {
  for_each_hard_case([](const HardCase& hard) {
    if (!hard.has("model.dp")) return;
    const std::string command =
        "deepwell model-devi -m model.dp model.dp --real_error -s " + hard.location();
    if (hard.check_refusal(command)) return;
    hard.succeed(command);
    auto columns = columns_of(hard.read("model_devi.out"));
    const std::vector<double>& energies = columns.at("devi_e");  // [frame], eV per atom.
    if (hard.spec.contains("zero_error")) {
      CHECK(std::ranges::max(energies) < 1e-8);
      CHECK(std::ranges::max(columns.at("max_devi_f")) < 1e-8);
      return;
    }
    double mean_square = 0;
    for (const double error : energies)
      mean_square += error * error / static_cast<double>(energies.size());
    CHECK(std::sqrt(mean_square) == Catch::Approx(hard.spec["rmse"]["energy"].get<double>()));
  });
}

TEST_CASE("training reads hard inputs as test does, with a new model too") {
  for_each_hard_case([](const HardCase& hard) {
    if (!hard.has("model.dp")) return;
    Json input = Json::parse(R"({
      "model": {"descriptor": {"type": "se_e2_a", "neuron": [4, 8], "axis_neuron": 2, "seed": 1},
                "fitting_net": {"neuron": [8], "seed": 1}},
      "learning_rate": {"start_lr": 0.001, "stop_lr": 0.001},
      "loss": {"start_pref_v": 1, "limit_pref_v": 1},
      "training": {"training_data": {"batch_size": "mixed:20"}, "numb_steps": 3, "disp_freq": 1, "seed": 1},
      "validating": {"full_validation": true, "validation_freq": 1, "full_val_start": 0}})");
    input["training"]["training_data"]["systems"] = hard.location();
    input["training"]["validation_data"]["systems"] = hard.location();
    hard.write("new.json", input.dump());
    input["model"] = Json::object();
    input["learning_rate"] = {{"start_lr", 1e-30},
                              {"stop_lr", 1e-30}};  // The model stays as it is.
    hard.write("saved.json", input.dump());

    const std::string from_saved = "deepwell train saved.json -i model.dp --use-pretrain-script";
    if (hard.check_refusal(from_saved)) return;
    hard.succeed(from_saved);
    const auto curve = columns_of(hard.read("lcurve.out"));
    for (const Json& label : hard.spec.value("labels", Json::array())) {
      const std::string column = fmt::format("rmse_{}_trn", label.get<std::string>()[0]);
      for (const double error : curve.at(column)) CHECK(error < 1e-8);
    }
    const auto whole = columns_of(hard.read("val.log"));
    const Json errors = hard.spec.value("rmse", Json::object());
    for (const auto& [label, expected] : errors.items()) {
      const std::string start = label == "energy"  ? "E_RMSE"
                                : label == "force" ? "F_RMSE"
                                                   : "V_RMSE";
      REQUIRE(whole.lower_bound(start) != whole.end());
      CHECK(whole.lower_bound(start)->second.back() / 1000 ==  // meV
            Catch::Approx(expected.get<double>()).epsilon(1e-3));
    }

    hard.succeed("deepwell train new.json");
    CHECK(std::isfinite(columns_of(hard.read("lcurve.out")).at("rmse_trn").back()));
  });
}

}  // namespace
}  // namespace deepwell::testing
