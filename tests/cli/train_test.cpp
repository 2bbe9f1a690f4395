#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "cli/workspace.h"
#include "deepwell/formats/config_file.h"
#include "deepwell/formats/model_file.h"
#include "support/shell.h"

namespace deepwell::testing {
namespace {

TEST_CASE_METHOD(Workspace, "train, freeze and test make a model that has learned") {
  write_input("input.json", R"({"learning_rate": {"start_lr": 0.01, "decay_steps": 10},
                                "training": {"numb_steps": 600, "disp_freq": 200, "save_freq": 100,
                                             "max_ckpt_keep": 2, "tensorboard": true}})");
  const Finished training = succeed("deepwell --pt train input.json");
  CHECK(training.says("ignoring keys that only steer another framework: training.tensorboard"));
  CHECK(training.says("batch     600: val: rmse"));
  CHECK_FALSE(training.says("\r"));
  CHECK(succeed("ls").log ==
        "checkpoint\ninput.json\nlcurve.out\nmodel.ckpt-500.pt\nmodel.ckpt-600.pt\nmodel.ckpt."
        "pt\nout.json\n");
  CHECK(read_config(*this / "out.json")["model"]["descriptor"]["sel"].is_array());

  write_input("untrained.json",
              R"({"training": {"numb_steps": 0, "save_ckpt": "untrained", "disp_file": "none"}})");
  const std::string force = "Force  RMSE";
  const double after =
      succeed("deepwell freeze && deepwell test --valid-data input.json").number(force);
  const double before =
      succeed("deepwell train untrained.json && deepwell test -m untrained --valid-data input.json")
          .number(force);
  CHECK(after < 0.6 * before);
}

TEST_CASE_METHOD(Workspace, "a restart continues bit for bit, on any number of threads") {
  write_input(
      "input.json",
      GENERATE(
          R"({"training": {"tables": "always", "seed": null}})",
          R"({"optimizer": {"type": "HybridMuon"},
              "training": {"gradient_max_norm": 1, "enable_ema": true, "disp_avg": true, "disp_freq": 3}})",
          R"({"optimizer": {"type": "SOAP", "precondition_frequency": 3, "precondition_rank": 5}})",
          R"({"training": {"tables": "never"}, "model": {"fitting_net": {"precision": "float32"}}})"));
  succeed("deepwell train input.json --threads 1");
  const std::string checkpoint = read("model.ckpt.dw");
  const std::string curve = read("lcurve.out");
  succeed(
      "rm model.ckpt-12.dw model.ckpt.dw && deepwell train input.json --restart model.ckpt-4 "
      "--threads 3");
  CHECK((read("model.ckpt.dw") == checkpoint));
  CHECK(read("lcurve.out") == curve);

  succeed("deepwell train input.json --restart model.ckpt");  // A finished run.
  CHECK((read("model.ckpt.dw") == checkpoint));
  CHECK(read("lcurve.out") == curve);
}

TEST_CASE_METHOD(Workspace, "averaged weights are saved beside the checkpoints, as models") {
  write_input("input.json",
              R"({"training": {"enable_ema": true, "ema_ckpt_keep": 1, "save_dir": "saves"}})");
  succeed("deepwell train input.json && deepwell freeze -c model_ema.ckpt -o average");
  CHECK(succeed("LC_ALL=C ls saves").log ==
        "model.ckpt-12.dw\nmodel.ckpt-4.dw\nmodel.ckpt-8.dw\nmodel_ema.ckpt-12.dw\n");
  CHECK(read("checkpoint") == "model.ckpt.dw\n");
  CHECK(model_difference(*this / "average.dw", *this / "saves/model_ema.ckpt-12.dw") == 0);
  CHECK(model_difference(*this / "average.dw", *this / "model.ckpt.dw") > 1e-3);

  write_input("plain.json", R"({"training": {"ckpt_keep_ratio": 0.5}})");
  succeed("deepwell train plain.json --restart saves/model.ckpt-4 && deepwell train plain.json");
  CHECK(succeed("ls model*").log == "model.ckpt-12.dw\nmodel.ckpt-8.dw\nmodel.ckpt.dw\n");
  CHECK(model_difference(*this / "model.ckpt.dw", *this / "saves/model.ckpt-12.dw") == 0);
  succeed("deepwell train input.json --restart model.ckpt-8");  // The average starts here.
  CHECK(has("model_ema.ckpt.dw"));
}

TEST_CASE_METHOD(Workspace, "out.json, and the input as YAML, repeat the run") {
  write_input("input.json");
  succeed("deepwell train input.json && mkdir again && cp out.json again/input.yaml");
  succeed("cd again && deepwell train input.yaml");
  CHECK(model_difference(*this / "model.ckpt.dw", *this / "again/model.ckpt.dw") == 0);
}

TEST_CASE_METHOD(
    Workspace,
    "a run from --init-model keeps the statistics, and destroys nothing of the earlier run") {
  write_input("input.json");
  succeed("deepwell train input.json");
  const std::string checkpoint = read("model.ckpt.dw");
  write_input("other.json",
              fmt::format(R"({{"training": {{"training_data": {{"systems": {}}}}}}})",
                          Json(source_path("examples/data/water/validation.xyz")).dump()));
  succeed("deepwell train other.json --init-model model.ckpt");
  CHECK((read("previous-run-1/model.ckpt.dw") == checkpoint));
  CHECK(has("previous-run-1/lcurve.out"));

  const State before = state_of(*load_model(*this / "previous-run-1/model.ckpt.dw"));
  for (const auto& [path, array] : state_of(*load_model(*this / "model.ckpt.dw"))) {
    INFO(path);
    CHECK(identical(array, before.at(path)) == (path.find("layers") == std::string::npos));
  }

  write_input("wider.json", R"({"model": {"descriptor": {"rcut": 5}}})");
  check_refused("deepwell train wider.json -i model.ckpt",
                "model.descriptor.rcut is 5.0 in the input, but 4.5");
  succeed("deepwell train wider.json -i model.ckpt --use-pretrain-script");
}

TEST_CASE_METHOD(Workspace, "bad input is refused with its cause, before anything is written") {
  const auto check = [&](std::string_view patch, std::string_view words,
                         const std::string& flags = "") {
    write_input("input.json", patch);
    check_refused("deepwell train input.json " + flags, words);
    CHECK(succeed("ls").log == "input.json\n");
  };
  check(R"({"model": {"descriptor": {"rcutt": 6}}})",
        "input.json: unknown key 'model.descriptor.rcutt'; did you mean 'rcut'?");
  check(R"({"learning_rate": null, "learningrate": {}})", "did you mean 'learning_rate'?");
  check(R"({"loss": {"start_pref_h": 1}})", "loss.start_pref_h = 1 is not implemented");
  check(R"({"model": {"fitting_net": {"type": "dos"}}})", "does not fit a dos model");
  check(R"({"optimizer": {"type": "LKF", "kf_blocksize": 1}})", "optimizer.type is 'LKF'");
  check(R"({"learning_rate": {"type": "cosine"}})", "type must be exp for decay_steps");
  check(R"({"training": {"num_epoch": 1}})", "numb_steps and numb_epoch exclude each other");
  check(R"({"model": {"type_map": ["O", "C"]}})", "train.xyz, frame 0");
  check(R"({"training": {"training_data": {"systems": "nowhere"}}})", "nowhere");
  check(R"({"model": {"descriptor": {"sel": [4, 4]}}})",
        "sel is [4 4], but the training data needs");
  check(R"({"model": {"descriptor": {"sel": [4, 4]}}})", "but sel is [4, 4]",
        "--skip-neighbor-stat");
  check(R"({"model": {"fitting_net": {"numb_fparam": 1}}})", "frame 0: the model needs fparam");
  check("{}", "no model or checkpoint model.ckpt", "--restart model.ckpt");
  check(R"({"training": {"save_ckpt": "input.json/model"}})", "cannot write input.json/model.dw");
  check(R"({"training": {"systems": "data"}})",
        "move it and batch_size into training.training_data");
  check("{}", "would be replaced", "-o input.json");
  check("{}", "not implemented", "--force-load");
}

TEST_CASE_METHOD(Workspace, "truncate_neighbors lets a new model drop neighbours, and says so") {
  write_input("input.json",
              R"({"model": {"truncate_neighbors": true, "descriptor": {"sel": [4, 4]}}})");
  CHECK(succeed("deepwell train input.json").says("The farthest are dropped"));
}

TEST_CASE_METHOD(Workspace, "a command or a device that there is not is named") {
  write_input("input.json");
  check_refused("deepwell", "subcommand is required");
  check_refused("deepwell pretrained", "pretrained");
  check_refused("deepwell train input.json --device gpu", "'gpu', not auto, cpu, cuda or cuda:N");
  check_refused("DEEPWELL_DEVICE=cuda: deepwell train input.json", "DEEPWELL_DEVICE: the device");
  // It lacks either the driver, or a GPU of that number.
  check_refused("deepwell train input.json --device cuda:999", "CUDA");
  CHECK_FALSE(has("lcurve.out"));
  CHECK(succeed("DEEPWELL_DEVICE=cuda deepwell train input.json --device cpu").says("on cpu ("));
}

TEST_CASE_METHOD(Workspace, "min_pair_dist is taken for the training data alone") {
  write_input("input.json", R"({"training": {"training_data": {"min_pair_dist": 2}}})");
  check_refused("deepwell train input.json", "every frame has atoms closer");
  write_input("input.json", R"({"training": {"validation_data": {"min_pair_dist": 0.5}}})");
  check_refused("deepwell train input.json", "min_pair_dist");
}

TEST_CASE_METHOD(Workspace, "threads come from the flag, and else from OMP_NUM_THREADS") {
  write_input("input.json");
  CHECK(succeed("OMP_NUM_THREADS=3 deepwell train input.json").says("of 3 thread(s)"));
  CHECK(succeed("OMP_NUM_THREADS=3 deepwell train input.json --threads 5").says("of 5 thread(s)"));
  check_refused("OMP_NUM_THREADS=many deepwell train input.json", "OMP_NUM_THREADS is 'many'");
}

TEST_CASE_METHOD(Workspace, "the shipped configurations train from any folder") {
  for (const Path& config : std::filesystem::directory_iterator(source_path("configs"))) {
    // A copy that takes a few steps, in a folder that has the same relation to the data.
    Json input = read_config(config);
    input["training"]["numb_steps"] = 30;
    input["learning_rate"].erase("warmup_steps");
    write("configs" / config.filename(), input.dump());
    succeed("ln -sfn " + shell_word(source_path("examples")) + " examples");
    CHECK(succeed("deepwell train configs/" + config.filename().string())
              .says("saved checkpoint model.ckpt-30.dw"));
  }
}

TEST_CASE_METHOD(Workspace, "DeePMD-kit's examples train") {
  const Path example =
      shared_path("deepmd-examples") /
      GENERATE(
          "water/se_e2_a/input.json", "water/se_e2_a/input_torch.json", "nopbc/train/input.json",
          "fparam/train/input.json", "fparam/train/input_aparam.json", "dos/train/input.json",
          "water_tensor/dipole/dipole_input.json", "water_tensor/polar/polar_input_torch.json",
          "water/hybrid/input.json", "water/se_e3_tebd/input_torch.json", "water/zbl/input.json",
          "lmdb_downsample_data/input_lmdb.json", "water/dpa4/lora_ft.json",
          "water_multi_task/pytorch_example/input_torch_sharefit.json");
  // They run for hours, so this stops each at its first line in lcurve.out.
  succeed(
      fmt::format("deepwell train {} & while kill -0 $! && ! grep -qs '^ *1 ' lcurve.out; do sleep "
                  "0.1; done; kill $!",
                  shell_word(example)));
  CHECK(read("lcurve.out").find("\n      1 ") != std::string::npos);
}

TEST_CASE_METHOD(Workspace, "the input reference is up to date") {
  CHECK(succeed("deepwell doc-train-input").log == read_text(source_path("docs/input.md")));
}

TEST_CASE_METHOD(Workspace,
                 "keys from older inputs, and from DeePMD-kit's out.json, are understood") {
  write_input("input.json", R"({"model": {"bridging_method": "None", "bridging_r_inner": 0.5},
                                "learning_rate": {"stop_lr": null},
                                "training": {"warmup_steps": 4, "opt_type": "AdamW", "weight_decay": 0.25,
                                             "numb_test": 5, "enable_tf32": false}})");
  CHECK(succeed("deepwell train input.json").says("lr = 7.50e-04"));
  CHECK(read_config(*this / "out.json")["learning_rate"]["warmup_steps"] == 4);
  CHECK(read_config(*this / "out.json")["optimizer"]["type"] == "AdamW");
  CHECK(read_config(*this / "out.json")["optimizer"]["weight_decay"] == 0.25);
}

TEST_CASE_METHOD(Workspace, "checkpoints in a folder of their own are found, also once set aside") {
  write_input("input.json", R"({"training": {"save_ckpt": "saves/run"}})");
  succeed("deepwell train input.json && deepwell train input.json");
  for (const std::string place : {".", "checkpoint", "saves", "saves/previous-run-1"}) {
    CHECK(succeed("deepwell freeze -c " + place).says("run.dw to frozen_model.dw"));
  }
}

}  // namespace
}  // namespace deepwell::testing
