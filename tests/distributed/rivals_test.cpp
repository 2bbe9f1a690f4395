#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <csignal>

#include "distributed/process.h"

namespace deepwell::testing {
namespace {

TEST_CASE_METHOD(ServerWorkspace, "no second run can write where one is writing") {
  write_tiny_input("endless.json", R"({"training": {"numb_steps": 1000000000, "disp_freq": 100,
                                                    "save_freq": 1000000000}})");
  write_tiny_input("input.json");
  write_tiny_input("renamed.json", R"({"training": {"save_ckpt": "other", "disp_file": "curve"}})");
  write_tiny_input("below/input.json", R"({"training": {"save_dir": ".."}})");
  Process first(*this, GENERATE("deepwell train endless.json --threads 1",
                                "deepwell serve endless.json --listen 127.0.0.1:0"));
  first.await(" weights ");
  const std::string words = fmt::format("another run, process {} on", first.id());
  for (const char* second :
       {"deepwell train input.json", "deepwell train renamed.json -o resolved.json",
        "cd below && deepwell train input.json",
        "deepwell serve input.json --listen 127.0.0.1:0"}) {
    check_refused(second, words);
  }
  CHECK_FALSE(has("previous-run-1"));

  first.signal(SIGKILL);
  first.finish();
  succeed("deepwell train input.json");
  CHECK_FALSE(succeed("ls -A . below").says(".lock"));
}

TEST_CASE_METHOD(ServerWorkspace, "a run that has lost its lock writes no more") {
  write_tiny_input("input.json");
  Process server = serve();
  server.await(" weights ");
  write(".lcurve.out.lock", "0\nelsewhere\n77\n5\n");
  server.signal(SIGTERM);
  CHECK(server.finish().says("another run has taken over lcurve.out"));
  CHECK_FALSE(has("model.ckpt.dw"));
}

TEST_CASE_METHOD(ServerWorkspace, "all ranks of a job end if another run has their folder") {
  write_tiny_input("input.json");
  const Process server = serve();
  server.await(" weights ");
  check_refused("timeout 60 mpirun -n 2 deepwell train input.json", "another run, process");
}

TEST_CASE_METHOD(ServerWorkspace,
                 "a server names the one frame of a batch whose loss is not finite") {
  succeed("head -n 55 '" + data("ethanol/validation.xyz") + "' | sed '36s/[^ ]*$/1e200/' >bad.xyz");
  write_tiny_input("input.json",
                   R"({"training": {
      "distributed": {"strategy": "parameter_server", "batches_per_step": 1},
      "training_data": {"systems": "bad.xyz", "batch_size": 5}}})");
  Process server = serve();
  const Process one = join(server.port());
  const Process other = join(server.port());
  CHECK(server.finish().says("not finite. Look at bad.xyz, frame 3\n"));
  CHECK_FALSE(has("model.ckpt.dw"));
}

}  // namespace
}  // namespace deepwell::testing
