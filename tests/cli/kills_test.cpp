#include <catch2/catch_test_macros.hpp>
#include <chrono>

#include "cli/workspace.h"
#include "deepwell/base/random.h"

namespace deepwell::testing {
namespace {

/// The model is so small, and saved so often, that most kills find it writing one file or another.
void kill_and_resume(int kills) {
  const Workspace workspace;
  workspace.write_tiny_input("input.json", R"({
    "training": {"numb_steps": 48, "disp_freq": 1, "save_freq": 3, "max_ckpt_keep": 2,
                 "enable_ema": true, "disp_avg": true},
    "validating": {"full_validation": true, "validation_freq": 8, "full_val_start": 0}})");
  const std::string train = "deepwell train ../input.json --resume --threads 1";
  const auto start = std::chrono::steady_clock::now();
  workspace.succeed("mkdir unbroken && cd unbroken && " + train);
  std::chrono::duration<double> length = std::chrono::steady_clock::now() - start;
  REQUIRE(workspace.has("unbroken/lcurve.out"));

  Rng rng(1);
  int continued = 0;
  for (int done = 0; done < kills;) {
    const double moment = rng.uniform(0.01, 1) * length.count();
    const Finished killed = workspace.run(
        fmt::format("rm -rf run && mkdir run && cd run && timeout --foreground -s KILL {:.4f} {}",
                    moment, train));
    if (killed.status == 0) {  // It was faster this time.
      length *= 0.95;
      continue;
    }
    ++done;
    const Finished resumed = workspace.succeed("cd run && " + train);
    CAPTURE(moment);
    CHECK_FALSE(killed.says("ERROR"));
    // Without a checkpoint it has started afresh, and set aside what it found.
    workspace.succeed("diff -r -x 'previous-run-*' unbroken run");
    continued += resumed.says("continuing") ? 1 : 0;
  }
  fmt::print("{} of {} killed runs had a checkpoint to continue from\n", continued, kills);
}

TEST_CASE("a run that is killed at any moment resumes to the same files") { kill_and_resume(5); }

TEST_CASE("a hundred killed runs resume to the same files", "[.kills]") { kill_and_resume(100); }

}  // namespace
}  // namespace deepwell::testing
