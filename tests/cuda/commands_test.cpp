// The real program, on the emulator's two GPUs.

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "distributed/process.h"

namespace deepwell::testing {
namespace {

std::string with_frames(int frames, int shards = 2) {
  return fmt::format(
      R"({{"model": {{"descriptor": {{"rcut": 3}}}},
          "training": {{"tables": "never", "training_data": {{"batch_size": {}}}, "gradient_max_norm": 100, "disp_freq": 4,
                        "validation_data": {{"numb_btch": 1}}, "distributed": {{"optimizer_shards": {}}}}}}})",
      frames, shards);
}

TEST_CASE_METHOD(Workspace, "a run moves between a GPU and the CPU, and its model serves on both",
                 "[emulator]") {
  for (const char* folder : {"cpu", "gpu"})
    write_input(Path(folder) / "input.json", with_frames(1, 1));
  succeed("cd cpu && deepwell train input.json --device cpu");
  CHECK(
      succeed("cd gpu && deepwell train input.json --device cuda:1").says("on cuda:1 (emulated)"));
  CHECK(read("gpu/lcurve.out") == read("cpu/lcurve.out"));
  succeed("cp cpu/model.ckpt-12.dw expected.dw");
  succeed("cd cpu && deepwell train input.json --device cuda --restart model.ckpt-4.dw");
  succeed("cd gpu && deepwell train input.json --device cpu --restart model.ckpt-4.dw");
  for (const Path folder : {"cpu", "gpu"})
    CHECK(model_difference(*this / folder / "model.ckpt.dw", *this / "expected.dw") < 1e-10);

  const auto force_error = [&](const char* device) {
    return succeed(fmt::format("deepwell test -m expected.dw -s {} -n 3 --profile --device {}",
                               data("water/validation.xyz"), device))
        .number("Force  RMSE");
  };
  CHECK(force_error("cuda") == force_error("cpu"));
}

TEST_CASE_METHOD(Workspace, "ranks take their own GPUs and NCCL, or else go through the hosts",
                 "[emulator]") {
  const auto [ranks, shards, uses_nccl] = GENERATE(table<std::string, int, bool>({
      {"-n 2 deepwell train input.json --device cuda", 2, true},
      {"-n 2 deepwell train input.json --device cuda", 1, true},
      {"-n 2 deepwell train input.json --device cuda:0", 2, false},
      {"-n 1 deepwell train input.json --device cuda : -n 1 deepwell train input.json --device cpu",
       2, false},
  }));
  write_input("alone/input.json", with_frames(2, 1));
  write_input("input.json", with_frames(1, shards));
  succeed("cd alone && deepwell train input.json --device cpu");
  CHECK(succeed("mpirun " + ranks).says("through NCCL") == uses_nccl);
  CHECK(model_difference(*this / "model.ckpt.dw", *this / "alone/model.ckpt.dw") < 1e-10);
  CHECK(read("lcurve.out") == read("alone/lcurve.out"));
}

TEST_CASE_METHOD(ServerWorkspace, "a server's workers may be CPUs and GPUs", "[emulator]") {
  write_input("alone/input.json", with_frames(2, 1));
  write_served("input.json", R"({"staleness": 0, "local_steps": 1})", with_frames(1, 1));
  succeed("cd alone && deepwell train input.json --device cpu");
  succeed(
      "mpirun -n 1 deepwell train input.json --device cuda : -n 1 deepwell train input.json "
      "--device cpu");
  CHECK(model_difference(*this / "model.ckpt.dw", *this / "alone/model.ckpt.dw") < 1e-10);
}

TEST_CASE_METHOD(Workspace,
                 "compiled kernels are kept, and a damaged or closed cache costs only time",
                 "[emulator]") {
  const auto test = [&](const std::string& cache) {
    return succeed(fmt::format("DEEPWELL_CACHE={} deepwell test --device cuda -m {} -s {}", cache,
                               reference("se_e2_r/model.dp"), reference("se_e2_r/expected")));
  };
  const std::string listing = "stat -c '%n %i %s' kept/cuda/*";
  CHECK(test("kept").number("Force  RMSE") < 1e-8);
  const std::string before = succeed(listing).log;
  test("kept");
  CHECK(succeed(listing).log == before);
  succeed("truncate -s 5000 kept/cuda/* && touch file");
  CHECK(test("kept").number("Force  RMSE") < 1e-8);
  CHECK(test("file/below").says("compiled kernels are not kept"));
}

}  // namespace
}  // namespace deepwell::testing
