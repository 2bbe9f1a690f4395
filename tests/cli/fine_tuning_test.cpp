#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>

#include "deepwell/formats/config_file.h"
#include "deepwell/formats/model_file.h"
#include "support/numbers.h"
#include "workspace.h"

namespace deepwell::testing {
namespace {

/// It has base.dw, a model of water.
struct Pretrained : Workspace {
  Pretrained() {
    write_input("base.json",
                R"({"model": {"descriptor": {"type": "se_atten_v2", "attn_layer": 0}}})");
    succeed("deepwell train base.json && deepwell freeze -o base.dw");
  }

  void write_tuning(std::string_view model, std::string_view systems = "water/train.xyz") const {
    Json input = read_config(*this / "base.json");
    input["model"] = Json::parse(model);
    input["training"].erase("validation_data");
    input["training"]["training_data"]["systems"] = data(systems);
    write("tune.json", input.dump());
  }

  double force_error(const std::string& flags) const {
    return succeed(fmt::format("deepwell test -s {} {}", data("water/validation.xyz"), flags))
        .number("Force  RMSE");
  }
};

TEST_CASE_METHOD(Pretrained,
                 "an adapter is small, rebuilds the frozen model and refuses another base") {
  write_tuning(
      R"({"reparameterize": [{"type": "lora", "match": "fitting.*.weight", "rank": 1}], "freeze": ["descriptor.*"]})");
  succeed("deepwell train tune.json --finetune base.dw --use-pretrain-script");
  succeed("deepwell freeze -o merged.dw && deepwell freeze --adapter -o adapter.dw");
  succeed(
      "deepwell convert-backend base.dw base.dp && deepwell convert-backend base.dp applied.dw "
      "--adapter adapter.dw");
  CHECK(model_difference(*this / "applied.dw", *this / "merged.dw") == 0);
  CHECK(read("adapter.dw").find("\"descriptor.embedding") == std::string::npos);
  CHECK(read("merged.dw").find(".lora.") == std::string::npos);
  CHECK(force_error("-m base.dw --adapter adapter.dw") == force_error("-m model.ckpt.dw"));
  CHECK(force_error("-m merged.dw") != force_error("-m base.dw"));

  check_refused("deepwell show merged.dw --adapter adapter.dw", "trained from another model");
  check_refused("deepwell show adapter.dw", "it is an adapter");
  check_refused("deepwell show base.dw --adapter merged.dw", "it is not an adapter");
  check_refused("deepwell freeze --adapter -c base.dw", "a run that began with --finetune");

  const Finished shown = succeed("deepwell show model.ckpt.dw parameters");
  CHECK(shown.says("frozen  with lora"));
  CHECK(shown.says("fitting.layers.0.weight.lora.down"));
  // The adapters of layers [72, 16], [16, 16] and [16, 1], their biases, and one timestep.
  CHECK(shown.number("Trainable parameters") == 88 + 32 + 17 + 33 + 16);
}

TEST_CASE_METHOD(Pretrained, "a restart with hooks is exact, and cannot change them") {
  write_tuning(R"({"reparameterize": [{"type": "dora", "match": "fitting.*.weight", "rank": 2},
      {"type": "spectral_norm", "match": "descriptor.gate.*.weight"}, {"type": "prune", "match": "*.weight"}]})");
  succeed(
      "deepwell train tune.json --finetune base.dw --use-pretrain-script && cp -L model.ckpt.dw "
      "whole.dw");
  succeed("deepwell train tune.json --restart model.ckpt-4.dw --use-pretrain-script");
  CHECK(read("model.ckpt.dw") == read("whole.dw"));
  write_tuning(R"({"lora": {"rank": 2}})");
  check_refused("deepwell train tune.json --restart whole.dw --use-pretrain-script",
                "cannot change reparameterize");
  succeed("deepwell train tune.json --init-model whole.dw --use-pretrain-script");
}

TEST_CASE_METHOD(Pretrained,
                 "fine-tuning takes new elements, and refits the offsets before the first step") {
  write_tuning(R"({"type_map": ["C", "H", "O"], "freeze": ["descriptor.embedding.*"]})",
               "ethanol/train.xyz");
  succeed("sed -i 's/\"numb_steps\":12/\"numb_steps\":0/' tune.json");
  succeed("deepwell train tune.json --finetune base.dw --use-pretrain-script");
  CHECK(load_model(*this / "model.ckpt.dw")->types().names ==
        std::vector<std::string>{"C", "H", "O"});
  // The two data sets' energies differ by about 120 eV an atom.
  CHECK(succeed("deepwell test -m model.ckpt.dw -s " + data("ethanol/validation.xyz"))
            .number("Energy RMSE/Natoms") < 0.1);
  CHECK(force_error("-m model.ckpt.dw") == force_error("-m base.dw"));
  succeed("deepwell freeze --adapter -o adapter.dw && deepwell show base.dw --adapter adapter.dw");

  write_tuning(R"({"freeze": ["descriptor.embeding.*"]})");
  check_refused("deepwell train tune.json --finetune base.dw --use-pretrain-script",
                "Near paths are descriptor.embedding");
  write_tuning(R"({"type_map": ["C", "H", "O"]})", "ethanol/train.xyz");
  check_refused("deepwell train tune.json --init-model base.dw --use-pretrain-script",
                "model.type_map is");
}

TEST_CASE_METHOD(Pretrained, "change-bias fits the offsets to data, or sets them") {
  const auto energy_error = [&](const std::string& model) {
    return succeed(fmt::format("deepwell test -m {} -s {}", model, data("water/train.xyz")))
        .number("Energy RMSE/Natoms");
  };
  succeed("deepwell change-bias base.dw -b -1.5 2 -o shifted.dp");
  CHECK(load_model(*this / "shifted.dp")->offsets().to_vector() == std::vector{-1.5, 2.0});
  succeed("deepwell change-bias shifted.dp -s " + data("water/train.xyz"));
  CHECK(energy_error("shifted.dp") > 100);  // An atom.
  CHECK(energy_error("shifted_updated.dw") < energy_error("base.dw"));
  succeed("deepwell change-bias shifted.dp -m set -o set.dw -s " + data("water/train.xyz"));
  CHECK(model_difference(*this / "set.dw", *this / "base.dw") == 0);
  check_refused("deepwell change-bias base.dw -b 1", "2 offsets, for [O, H], but 1 are given");
}

TEST_CASE_METHOD(Workspace, "multi-task training matches DeePMD-kit for both heads") {
  succeed(fmt::format("deepwell train {} --init-model {}", reference("dpa3_multitask/input.json"),
                      reference("dpa3_multitask/model.pt")));
  for (const std::string head : {"first", "second"}) {
    succeed("deepwell freeze --head " + head);
    const Finished tested =
        succeed("deepwell test -s " + reference("dpa3_multitask/trained/" + head));
    for (const char* title : {"Energy RMSE", "Force  RMSE", "Virial RMSE"})
      CHECK(tested.number(title) < 1e-10);
  }
  CHECK(read("lcurve.out").find("rmse_f_trn_second") != std::string::npos);
  check_refused("deepwell freeze", "choose one with --head: first, second");
}

TEST_CASE_METHOD(Workspace, "a multi-task model is fine-tuned from one head, or under a new one") {
  write_input("input.json",
              R"({"model": {"fitting_net": {"neuron": [5]}}, "training": {"numb_steps": 0}})");
  const auto first_layer = [&](const std::string& flags) {
    succeed(fmt::format("deepwell train input.json --use-pretrain-script --finetune {} {}",
                        reference("dpa3_multitask/model.pt"), flags));
    return state_of(*load_model(*this / "model.ckpt.dw")).at("fitting.layers.0.weight");
  };
  CHECK(identical(first_layer("--model-branch second"),
                  state_of(*load_model(reference("dpa3_multitask/model.second.dp")))
                      .at("fitting.layers.0.weight")));
  CHECK(first_layer("--model-branch RANDOM").dims() == Dims{1, 8, 5});
  CHECK(first_layer("").dims() == Dims{1, 8, 5});
}

TEST_CASE_METHOD(Workspace,
                 "tasks share what shared_dict names, and restart exactly, also under MPI") {
  const std::string launcher = GENERATE("", "mpirun -n 2 ");
  Json input = read_config(source_path("configs/multi_task.json"));
  input["training"].update(
      Json::parse(R"({"numb_steps": 12, "save_freq": 4, "disp_freq": 2, "gradient_max_norm": 1})"));
  write("configs/input.json", input.dump());
  succeed(fmt::format("ln -s {} examples", source_path("examples").string()));
  succeed(launcher + "deepwell train configs/input.json && cp -L model.ckpt.dw whole.dw");
  succeed(launcher + "deepwell train configs/input.json --restart model.ckpt-4.dw");
  CHECK(read("model.ckpt.dw") == read("whole.dw"));

  const State water = state_of(*load_model(*this / "whole.dw", "water"));
  const State ethanol = state_of(*load_model(*this / "whole.dw", "molecule"));
  for (const auto& [path, array] : water) {
    CAPTURE(path);
    CHECK(identical(array, ethanol.at(path)) == (path != "offsets" && path != "fitting.case_code"));
  }
  CHECK(water.at("fitting.case_code").to_vector() == std::vector{0.0, 1.0});
}

}  // namespace
}  // namespace deepwell::testing
