#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "deepwell/datasets/npy.h"
#include "deepwell/formats/config_file.h"
#include "deepwell/formats/model_file.h"
#include "support/numbers.h"
#include "workspace.h"

namespace deepwell::testing {
namespace {

std::string frozen(std::string_view relative) {
  return (shared_path("reference/tensorflow") / relative).string();
}

/// A graph whose one output, -x, has that name.
std::string negation(std::string_view name) {
  return fmt::format(
      R"(node {{ name: "x" op: "Const" attr {{ key: "value" value {{ tensor {{ dtype: DT_INT32 int_val: 3 }} }} }} }}
                        node {{ name: '{}' op: "Neg" input: "x" }})",
      name);
}

TEST_CASE_METHOD(Workspace, "graph run gives TensorFlow's shapes, types and numbers") {
  const std::string name =
      GENERATE("mlp", "attention", "gather-segment-sum", "slice-concat-reshape");
  const Path folder = shared_path("reference/graphdef") / name;
  const Json about = read_config(folder / "case.json");
  std::string command = fmt::format("deepwell graph run {} -o out", (folder / "graph.pb").string());
  for (const std::string input : about.at("inputs"))
    command += fmt::format(" --feed {0}={1}/{0}.npy", input, folder.string());
  for (const std::string output : about.at("outputs")) command += " --fetch " + output;
  succeed(command);
  for (const std::string output : about.at("outputs")) {
    CAPTURE(name, output);
    const std::string found = read("out/" + output + ".npy");
    const std::string expected = read_file(folder / "expected" / (output + ".npy"));
    const auto dtype = [](const std::string& file) { return file.substr(file.find("descr"), 13); };
    CHECK(dtype(found) == dtype(expected));
    CHECK(parse_npy(found).shape == parse_npy(expected).shape);
    CHECK(max_difference(parse_npy(found).values, parse_npy(expected).values) <
          (name == "mlp" ? 1e-5 : 1e-9));
  }
  check_refused(fmt::format("deepwell graph run {}/graph.pb", folder.string()), "was not fed");
  check_refused(
      fmt::format("deepwell graph run {}/../unsupported-conv2d/graph.pb", folder.string()),
      "Conv2D");
  check_refused(fmt::format("deepwell show {}/graph.pb", folder.string()),
                "not a whole DeePMD-kit model");
}

TEST_CASE_METHOD(Workspace, "a node's name chooses no path outside the folder, and breaks no DOT") {
  write("graph", negation("scope/y"));
  succeed("deepwell graph run graph -o out");
  CHECK(parse_npy(read("out/scope/y.npy")).values == std::vector{-3.0});
  check_refused("deepwell graph run graph --feed x=out/scope/y.npy", "'x' is not a placeholder");
  for (const std::string& name :
       {std::string("../y"), std::string("a/../../y"), (*this / "y").string()}) {
    write("graph", negation(name));
    check_refused("deepwell graph run graph -o out", "is not a path inside out");
    CHECK_FALSE(has("y.npy"));
  }
  write("graph", negation(R"(a"];\\)"));
  CHECK(succeed("deepwell graph show graph --dot").says(R"([label="a\"];\\\lnegate: int32[]\l")"));
}

TEST_CASE_METHOD(Workspace, "graph show and --profile go by module") {
  write_input("input.json", R"({"training": {"numb_steps": 2}})");
  const Finished trained =
      succeed("deepwell train input.json --profile && deepwell freeze -o model.dw");
  const Finished tested =
      succeed("deepwell test -m model.dw --valid-data input.json -n 1 --profile");
  for (const char* row : {"  segment_matmul\n", "  descriptor.embedding\n", "  fitting\n"}) {
    CHECK(trained.says(row));
    CHECK(tested.says(row));
  }
  const Finished traced = succeed("deepwell graph show model.dw --stage traced");
  CHECK(traced.says("fitting.layers.0.weight = variable()"));
  CHECK(traced.says("rules that fired: none"));
  const Finished rewritten = succeed("deepwell graph show model.dw");
  for (const char* words : {"module descriptor.embedding: ", "MFLOPs",
                            "planned memory: ", " x drop a neutral operand", "output force"}) {
    CHECK(rewritten.says(words));
  }
  CHECK(
      succeed("deepwell graph show model.dw --stage fused").says("fused over tiles of atoms rows"));
}

TEST_CASE_METHOD(Workspace,
                 "a .pb model is fine-tuned with LoRA, and its adapter applies to the .pb") {
  const std::string base =
      frozen(GENERATE("se_e2_a", "se_atten_v2", "se_e2_a-compressed") + std::string("/model.pb"));
  write_input("input.json",
              R"({"learning_rate": {"start_lr": 0.01}, "training": {"validation_data": null}})");
  Json input = read_config(*this / "input.json");
  input["model"] =
      Json::parse(R"({"reparameterize": [{"type": "lora", "match": "fitting.*.weight", "rank": 1}],
                                   "freeze": ["*"], "unfreeze": ["*.lora.*"]})");
  write("input.json", input.dump());
  succeed("deepwell train input.json --use-pretrain-script --finetune " + base);
  succeed("deepwell freeze -o tuned.dw && deepwell freeze --adapter -o adapter.dw");
  succeed("deepwell convert-backend --adapter adapter.dw " + base + " applied.dw");
  CHECK(model_difference(*this / "tuned.dw", *this / "applied.dw") == 0);

  const State before = state_of(*load_model(base));
  for (const auto& [path, array] : state_of(*load_model(*this / "tuned.dw"))) {
    CAPTURE(path);
    const bool is_tuned =
        path == "offsets" || (path.starts_with("fitting.") && path.ends_with(".weight"));
    CHECK(identical(array, before.at(path)) != is_tuned);
  }
  const std::string test = "deepwell test --train-data input.json -n 4 -m ";
  CHECK(succeed(test + "tuned.dw").number("Force  RMSE") <
        succeed(test + base).number("Force  RMSE"));
}

TEST_CASE_METHOD(Workspace, "a linear model of frozen parts gives their weighted sum") {
  write_input(
      "part.json",
      R"({"model": {"type_embedding": {"neuron": [2, 4]}, "descriptor": {"type": "se_a_ebd_v2"}},
                               "training": {"numb_steps": 2}})");
  succeed("deepwell train part.json && deepwell freeze -o part.dw");
  write_input(
      "input.json",
      R"({"model": {"type": "linear_ener", "type_map": null, "descriptor": null, "fitting_net": null,
      "weights": [1.5, -0.5], "models": [{"type": "frozen", "model_file": "part.dw"}, {"type": "frozen", "model_file": "part.dw"}]},
      "training": {"numb_steps": 0}})");
  succeed("deepwell train input.json && deepwell freeze -o whole.dw && mv part.dw moved.dw");
  const std::string test = "deepwell test --valid-data input.json -n 2 -m ";
  const Finished whole = succeed(test + "whole.dw");
  const Finished part = succeed(test + "moved.dw");
  for (const char* title : {"Energy RMSE ", "Force  RMSE"})
    CHECK(whole.number(title) == part.number(title));
}

}  // namespace
}  // namespace deepwell::testing
