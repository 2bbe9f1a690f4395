#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <csignal>
#include <fstream>
#include <latch>

#include "deepwell/formats/model_file.h"
#include "distributed/process.h"
#include "distributed/sockets.h"

namespace deepwell::testing {
namespace {

double force_error(const Workspace& workspace, const std::string& model) {
  return workspace.succeed(fmt::format("deepwell test -m {} --valid-data input.json", model))
      .number("Force  RMSE");
}

/// The most memory that the process has had, in bytes.
std::int64_t peak_memory(const Process& process) {
  std::ifstream status(fmt::format("/proc/{}/status", process.id()));
  for (std::string word; status >> word && word != "VmHWM:";) continue;
  std::int64_t kilobytes = 0;
  REQUIRE(status >> kilobytes);
  return 1024 * kilobytes;
}

TEST_CASE_METHOD(ServerWorkspace,
                 "a group and a lone worker, with no files, train as one process does") {
  // The group's three ranks get three shares or fewer, and at times one has nothing to do.
  write_served("input.json", R"({"batches_per_step": 5})", R"({"training": {"tables": "never"}})");
  write_input("alone/input.json",
              R"({"training": {"tables": "never", "training_data": {"batch_size": 5}}})");
  succeed("cd alone && deepwell train input.json");

  Process server = serve();
  std::optional<Puppet> holds_up_the_run(server.port());
  holds_up_the_run->start(1);
  Process group = join(server.port(), "", "mpirun -n 3");
  server.await("with 3 rank(s)");
  Process lone = join(server.port(), "../input.json");
  server.await(fmt::format("/{} joined", lone.id()));
  REQUIRE(eventually([&] { return status(server.port()).at("staleness")[0] > 0; }));
  holds_up_the_run.reset();

  server.succeed();
  CHECK(group.succeed().says("the run is finished"));
  CHECK(lone.succeed().says("the run is finished"));
  CHECK(model_difference(*this / "model.ckpt.dw", *this / "alone/model.ckpt.dw") < 1e-10);
  CHECK(std::filesystem::is_empty(*this / "elsewhere"));
}

TEST_CASE_METHOD(
    ServerWorkspace,
    "tasks, hooks, Muon, clipping and averages come out of a server as out of one process") {
  const Json hooks =
      Json::parse(R"([{"type": "lora", "match": "fitting.layers.0.weight", "rank": 2, "seed": 1},
                                     {"type": "spectral_norm", "match": "fitting.layers.1.weight", "seed": 1}])");
  write_input("input.json", R"({"optimizer": {"type": "HybridMuon"},
      "training": {"gradient_max_norm": 1, "enable_ema": true, "disp_avg": true, "tables": "always"}})");
  Json input = Json::parse(read("input.json"));
  Json head = input["model"];
  input["model"] = {{"shared_dict", {{"common", head["descriptor"]}}}};
  head["descriptor"] = "common";
  input["model"]["model_dict"]["plain"] = head;
  head["reparameterize"] = hooks;
  input["model"]["model_dict"]["hooked"] = head;
  Json& training = input["training"];
  for (const char* task : {"plain", "hooked"})
    training["data_dict"][task]["training_data"] = training["training_data"];
  training.erase("training_data");
  write("alone/input.json", input.dump());
  training["distributed"]["strategy"] = "parameter_server";
  write("input.json", input.dump());

  succeed("cd alone && deepwell train input.json");
  succeed("deepwell train input.json");
  for (const char* file : {"model.ckpt.dw", "model_ema.ckpt.dw", "lcurve.out"}) {
    INFO(file);
    CHECK((read(file) == read(Path("alone") / file)));
  }
}

TEST_CASE_METHOD(ServerWorkspace, "local steps of a single worker are ordinary steps") {
  write_input("alone/input.json",
              R"({"training": {"tables": "never", "disp_freq": 6, "save_freq": 12}})");
  write_served("input.json", R"({"local_steps": 4})",
               R"({"training": {"tables": "never", "disp_freq": 6, "save_freq": 12}})");
  succeed("cd alone && deepwell train input.json");
  const Finished served = succeed("deepwell train input.json");
  CHECK(model_difference(*this / "model.ckpt.dw", *this / "alone/model.ckpt.dw") < 1e-10);
  for (const int step : {4, 6, 12}) CHECK(served.says(fmt::format("batch {:7}: trn", step)));
}

TEST_CASE_METHOD(ServerWorkspace, "the inexact modes learn, and 16 bits cost next to nothing") {
  const auto error_with = [&](std::string_view mode, int steps) {
    write_served("input.json", mode,
                 fmt::format(R"({{"learning_rate": {{"start_lr": 0.02, "stop_lr": 0.002}},
        "training": {{"numb_steps": {}, "disp_freq": 100, "save_freq": 100}}}})",
                             steps));
    succeed("mpirun -n 2 deepwell train input.json");
    return force_error(*this, "model.ckpt.dw");
  };
  const double at_first = error_with("{}", 1);
  const double gain = at_first - error_with("{}", 100);
  REQUIRE(gain > 0.15 * at_first);
  CHECK(std::abs(at_first - error_with(R"({"transfer": "bfloat16"})", 100) - gain) < 0.1 * gain);
  for (const char* mode : {R"({"staleness": 1, "transfer": "bfloat16"})",
                           R"({"local_steps": 5, "transfer": "bfloat16"})"}) {
    INFO(mode);
    CHECK(at_first - error_with(mode, 100) > gain / 4);
  }
}

TEST_CASE_METHOD(ServerWorkspace,
                 "only what trains is pushed, and in a quarter of the bytes if it is narrowed") {
  const auto [transfer, bytes] = GENERATE(table<std::string, int>({{"exact", 8}, {"bfloat16", 2}}));
  write_served(
      "input.json", fmt::format(R"({{"transfer": "{}"}})", transfer),
      R"({"model": {"reparameterize": [{"type": "lora", "match": "fitting.layers.1.weight", "rank": 1}], "freeze": ["*"]}})");
  Process server = serve();
  Puppet puppet(server.port());
  puppet.start(1);
  constexpr int kAdapter = 2 * (16 + 16);
  CHECK(puppet.welcome.push_bytes == std::vector<std::int64_t>{std::int64_t{kAdapter} * bytes});
  CHECK(status(server.port()).at("bytes_sent") == kAdapter * 8);
}

TEST_CASE_METHOD(ServerWorkspace,
                 "the status page shows the run, and hands out the present model") {
  write_served("input.json", R"({"staleness": 2, "batches_per_step": 1})",
               R"({"training": {"save_freq": 3, "disp_freq": 1}})");
  Process server = serve();
  Puppet slow(server.port());
  Puppet fast(server.port());
  const server::Ticket held = slow.start(1).ticket;
  fast.deliver(fast.start(2).ticket, 1);
  fast.deliver(fast.expect<server::Assignment>().ticket, 1);
  const Json waiting = status(server.port());
  CHECK(waiting.at("step") == 0);
  CHECK(waiting.at("workers")[0].at("busy") == true);
  CHECK(waiting.at("workers")[1].at("busy") == false);  // One more would be staler than allowed.

  slow.deliver(held, 1);
  server.await("saved checkpoint model.ckpt-3.dw");
  const Json later = status(server.port());
  CHECK(later.at("step") == 3);
  CHECK(later.at("staleness") == Json{1, 1, 1});
  CHECK(later.at("steps_per_second") > 0);
  CHECK(later.at("curve").at("rows").size() == 3);
  CHECK(later.at("curve").at("rows")[2].size() == later.at("curve").at("columns").size());

  const std::string curl =
      fmt::format("curl -sS --noproxy '*' -w '%{{http_code}}' http://127.0.0.1:{}", server.port());
  CHECK(succeed(curl + "/").says("<title>Deepwell</title>"));
  CHECK(succeed(curl + "/model.dw -o now.dw").log == "200");
  CHECK(model_difference(*this / "now.dw", *this / "model.ckpt-3.dw") == 0);
  CHECK(succeed(curl + "/input.json").log == "404");
  CHECK(succeed(curl + "/ -X POST").log == "405");
  CHECK(succeed(curl + "/ -H 'Host: example.org'").log == "403");
}

TEST_CASE_METHOD(ServerWorkspace, "256 workers take the memory of a few") {
  constexpr int kWorkers = 256;
  write_served(
      "input.json", R"({"batches_per_step": 256, "timeout": 600})",
      R"({"model": {"fitting_net": {"neuron": [160, 160]}}, "training": {"numb_steps": 1000, "disp_freq": 1, "validation_data": null}})");
  std::latch all_here(kWorkers);
  std::vector<std::future<std::int64_t>> workers;
  Process server = serve();
  const int port = server.port();
  const std::int64_t at_first = peak_memory(server);
  for (int worker = 1; worker <= kWorkers; ++worker) {
    Puppet puppet(port);
    puppet.greet(worker);
    workers.push_back(std::async(std::launch::async, [&all_here, puppet = std::move(puppet)] {
      all_here.arrive_and_wait();
      puppet.send(server::Ready{});
      for (;;) {
        const server::Incoming incoming = puppet.receive();
        if (incoming.header.kind == server::Kind::farewell) return puppet.welcome.push_bytes[0];
        if (incoming.header.kind != server::Kind::assignment) continue;
        puppet.socket.write(
            puppet.push(server::decode<server::Assignment>(incoming.fields).ticket));
      }
    }));
  }
  server.await("batch       3:");
  CHECK(status(port).at("workers").size() == kWorkers);
  const std::int64_t growth = peak_memory(server) - at_first;
  server.signal(SIGTERM);
  CHECK(growth < kWorkers / 4 * workers[0].get());
  workers.clear();
  server.succeed();
}

TEST_CASE_METHOD(ServerWorkspace, "what a strategy cannot do is refused by name") {
  write_input("input.json", R"({"training": {"distributed": {"staleness": 1}}})");
  check_refused("deepwell train input.json", "staleness needs the strategy parameter_server");
  write_served("input.json", R"({"staleness": 1, "local_steps": 2})");
  check_refused("deepwell train input.json", "local_steps and staleness exclude each other");
  write_served("input.json", "{}", R"({"training": {"numb_steps": null, "numb_epoch": 1}})");
  check_refused("deepwell serve input.json --listen 127.0.0.1:0",
                "numb_epoch needs training.distributed.batches_per_step");
  write_input("input.json");
  check_refused("deepwell train input.json --listen 127.0.0.1:0",
                "need the strategy parameter_server");
  check_refused("deepwell train --join 127.0.0.1:1 --restart model.ckpt", "excludes");
  check_refused("deepwell train --join nowhere", "is not HOST:PORT");
  check_refused("deepwell train", "needs an input file");
}

}  // namespace
}  // namespace deepwell::testing
