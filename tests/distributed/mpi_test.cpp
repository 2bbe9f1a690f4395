#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <csignal>

#include "deepwell/base/text.h"
#include "deepwell/base/threads.h"
#include "deepwell/formats/model_file.h"
#include "distributed/process.h"
#include "support/shell.h"

namespace deepwell::testing {
namespace {

TEST_CASE_METHOD(
    ServerWorkspace,
    "all-reduce and the synchronous server train as one process does on the joined batch") {
  const auto [ranks, tables, shards] = GENERATE(table<int, std::string, int>(
      {{2, "never", 2}, {2, "always", 1}, {4, "never", 2}, {4, "always", 4}}));
  CAPTURE(ranks, tables, shards);
  const auto patch = [&](int frames) {
    return fmt::format(
        R"({{"training": {{"tables": "{}", "training_data": {{"batch_size": {}}}, "gradient_max_norm": 100,
                           "distributed": {{"optimizer_shards": {}}}}}}})",
        tables, frames, shards);
  };
  write_input("alone/input.json", patch(2 * ranks));
  write_input("reduced/input.json", patch(2));
  write_served("served/input.json", R"({"staleness": 0, "local_steps": 1})", patch(2));
  succeed("cd alone && deepwell train input.json");
  for (const Path folder : {"reduced", "served"}) {
    const Finished together = succeed(fmt::format(
        "cd {}; unset OMP_NUM_THREADS; mpirun --bind-to none -n {} deepwell train input.json",
        folder.string(), ranks));
    CAPTURE(folder, together.log);
    CHECK(model_difference(*this / folder / "model.ckpt.dw", *this / "alone/model.ckpt.dw") <
          (tables == "never" ? 1e-10 : 1e-8));
    CHECK(read(folder / "lcurve.out") == read("alone/lcurve.out"));
    CHECK(together.says(
        fmt::format("{} rank(s) of {} thread(s)", ranks, std::max(1, available_cores() / ranks))));
    CHECK_FALSE(together.says("rank 1:"));
  }
}

TEST_CASE_METHOD(
    Workspace, "a checkpoint goes on, with all shards of its moments, on another number of ranks") {
  const auto patch = [](int frames) {
    return fmt::format(
        R"({{"training": {{"tables": "never", "training_data": {{"batch_size": "mixed:{}"}}}}}})",
        frames);
  };
  write_input("input.json", patch(2));
  succeed("mpirun -n 3 deepwell train input.json");
  write_input("fewer/input.json", patch(3));
  succeed("cd fewer && mpirun -n 2 deepwell train input.json --restart ../model.ckpt-4");
  CHECK(model_difference(*this / "model.ckpt.dw", *this / "fewer/model.ckpt.dw") < 1e-10);
}

TEST_CASE_METHOD(Workspace, "ranks share the refit of offsets and the validation on all frames") {
  write_input("base/input.json");
  succeed("cd base && deepwell train input.json");
  const auto patch = [](int frames) {
    return fmt::format(
        R"({{"training": {{"tables": "never", "training_data": {{"batch_size": {}}}}},
             "validating": {{"full_validation": true, "validation_freq": 3, "validation_metric": "f:rmse"}}}})",
        frames);
  };
  write_input("alone/input.json", patch(2));
  write_input("input.json", patch(1));
  succeed("cd alone && deepwell train input.json --finetune ../base");
  const Finished together = succeed("mpirun -n 2 deepwell train input.json --finetune base");
  CHECK(model_difference(*this / "model.ckpt.dw", *this / "alone/model.ckpt.dw") < 1e-10);
  const std::string lines = read("val.log");
  CHECK(lines == read("alone/val.log"));

  // Steps 6, 9 and 12, whose force errors are those that `test` finds.
  const std::vector<std::string_view> rows = split(lines, "\n", EmptyParts::drop);
  REQUIRE(rows.size() == 4);
  std::map<double, std::string> by_error;
  for (const std::string_view row : std::span(rows).subspan(1)) {
    const std::vector<std::string_view> words = split(row, " ", EmptyParts::drop);
    by_error[to_number<double>(words.at(4)).value()] = fmt::format("best.ckpt-{}.dw", words[0]);
  }
  for (const auto& [error, file] : by_error) CHECK(has(file) == (error == by_error.begin()->first));
  const Finished tested =
      succeed(fmt::format("deepwell test -m {} --valid-data input.json", by_error.begin()->second));
  CHECK(1000 * tested.number("Force  RMSE") ==
        Catch::Approx(by_error.begin()->first).epsilon(1e-5));

  succeed("cd alone && deepwell train input.json --restart model.ckpt-8");
  CHECK(read("alone/val.log") == lines);
}

TEST_CASE_METHOD(ServerWorkspace, "a signal saves and ends a run, which resumes as if unbroken") {
  const auto [launcher, number, strategy] = GENERATE(
      table<std::string, int, std::string>({{"", SIGTERM, "all_reduce"},
                                            {"mpirun -n 2", SIGUSR1, "all_reduce"},
                                            {"mpirun -n 2", SIGUSR1, "parameter_server"}}));
  CAPTURE(launcher, strategy);
  const auto patch = [&](std::int64_t
                             steps) {  // The rate stays at its start, however long the run.
    return fmt::format(
        R"({{"learning_rate": {{"stop_lr": 0.003}}, "training": {{"numb_steps": {}, "disp_freq": 1,
             "save_freq": 1000000, "distributed": {{"strategy": "{}"}}}}}})",
        steps, strategy);
  };
  const std::string command = launcher + " deepwell train input.json --resume";
  write_input("input.json", patch(1000000));
  Process run(*this, command);
  run.await("batch       2:");
  run.signal(number);
  CHECK(run.succeed().says("stopped, as asked"));

  const auto steps = static_cast<std::int64_t>(
      read_model_file(*this / "model.ckpt.dw").training.at("steps").item());
  for (const char* input : {"input.json", "unbroken/input.json"})
    write_input(input, patch(steps + 3));
  CHECK(succeed(command).says(fmt::format("from step {}", steps)));
  succeed("cd unbroken && " + command);
  CHECK((read("model.ckpt.dw") == read("unbroken/model.ckpt.dw")));
  CHECK(read("lcurve.out") == read("unbroken/lcurve.out"));
}

TEST_CASE_METHOD(Workspace, "only rank 0 writes, and a restart without seeds is exact") {
  write_input("input.json",
              R"({"model": {"descriptor": {"seed": null}}, "optimizer": {"type": "HybridMuon"},
          "training": {"seed": null, "tables": "always", "gradient_max_norm": 1, "enable_ema": true}})");
  succeed(
      "mkdir first second && mpirun -n 1 --wdir first deepwell train ../input.json : -n 1 --wdir "
      "second deepwell train ../input.json");
  CHECK(std::filesystem::is_empty(*this / "second"));

  succeed("mpirun -n 2 deepwell train input.json --restart first/model.ckpt-4");
  CHECK((read("model.ckpt.dw") == read("first/model.ckpt.dw")));
  succeed("deepwell train input.json --restart first/model.ckpt-4");  // On another number of ranks.
}

TEST_CASE_METHOD(ServerWorkspace, "an error on one rank ends all of them, with its message") {
  write_input("input.json");
  check_refused(
      "timeout 60 mpirun -n 1 deepwell train input.json : -n 1 deepwell train absent.json",
      "rank 1: cannot read absent.json");

  // In the middle of the run: one frame, on whichever rank draws it, has an absurd label.
  succeed("sed '2s/energy=[^ ]*/energy=1e200/' " +
          shell_word(source_path("examples/data/water/validation.xyz")) + " >bad.xyz");
  succeed("deepwell train input.json");
  write_input("input.json",
              R"({"training": {"numb_steps": 1000, "training_data": {"systems": "bad.xyz"}}})");
  check_refused("timeout 60 mpirun -n 2 deepwell train input.json -i model.ckpt",
                "not finite, on bad.xyz, frame 0");
  write_served("input.json", "{}",
               R"({"training": {"numb_steps": 1000, "training_data": {"systems": "bad.xyz"}}})");
  check_refused("timeout 60 mpirun -n 2 deepwell train input.json -i model.ckpt",
                "3 tries have failed");
}

}  // namespace
}  // namespace deepwell::testing
