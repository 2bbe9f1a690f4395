#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "cli/workspace.h"
#include "deepwell/base/threads.h"
#include "support/shell.h"

namespace deepwell::testing {
namespace {

TEST_CASE_METHOD(Workspace, "ranks train as one process does on the joined batch") {
  const int ranks = GENERATE(2, 3);
  const auto patch = [](int frames) {
    return fmt::format(
        R"({{"training": {{"tables": "never", "training_data": {{"batch_size": {}}}}}}})", frames);
  };
  write_input("alone/input.json", patch(2 * ranks));
  write_input("input.json", patch(2));
  succeed("cd alone && deepwell train input.json");
  const Finished together = succeed(fmt::format(
      "unset OMP_NUM_THREADS; mpirun --bind-to none -n {} deepwell train input.json", ranks));
  CHECK(model_difference(*this / "model.ckpt.dw", *this / "alone/model.ckpt.dw") < 1e-10);
  CHECK(read("lcurve.out") == read("alone/lcurve.out"));
  CHECK(together.says(
      fmt::format("on {} rank(s) of {} thread(s)", ranks, std::max(1, available_cores() / ranks))));
  CHECK_FALSE(together.says("rank 1:"));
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

TEST_CASE_METHOD(Workspace, "an error on one rank ends all of them, with its message") {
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
}

}  // namespace
}  // namespace deepwell::testing
