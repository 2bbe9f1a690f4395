#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <csignal>

#include "deepwell/formats/model_file.h"
#include "distributed/process.h"
#include "distributed/sockets.h"

namespace deepwell::testing {
namespace {

using Verdict = server::Receipt::Verdict;

TEST_CASE_METHOD(
    ServerWorkspace,
    "a run ends with the same bits, whatever befalls its workers, their link and its server") {
  constexpr const char* kLonger =
      R"({"training": {"numb_steps": 60, "tables": "always", "max_ckpt_keep": 0}})";
  write_served("calm/input.json", R"({"batches_per_step": 3})", kLonger);
  succeed("cd calm && deepwell train input.json");

  write_served("input.json", R"({"batches_per_step": 3, "timeout": 1})", kLonger);
  Process server = serve();
  Relay relay(server.port());
  Puppet meter(server.port());
  meter.greet(1);
  const auto run_a_little = [&] {  // To the middle of a push, some eight steps on.
    relay.allow(meter.welcome.push_bytes[0] * 49 / 2);
    REQUIRE(eventually([&] { return relay.is_stalled(); }));
  };
  const auto await_arrival = [](const Process& at, const Process& worker) {
    at.await(fmt::format("/{} joined", worker.id()));
  };

  Process killed = join(relay.port());
  Process frozen = join(relay.port());
  await_arrival(server, killed);
  await_arrival(server, frozen);
  run_a_little();
  killed.signal(SIGKILL);
  run_a_little();

  frozen.signal(SIGSTOP);
  Process late = join(relay.port());
  run_a_little();
  server.await(fmt::format("/{}: it was silent for too long", frozen.id()));
  frozen.signal(SIGCONT);

  relay.cut();
  run_a_little();
  server.await("saved checkpoint");

  server.signal(SIGKILL);
  server.finish();
  write_served("input.json", R"({"batches_per_step": 3})", kLonger);
  Process successor = serve();
  relay.lead_to(successor.port());
  await_arrival(successor, frozen);
  await_arrival(successor, late);
  relay.allow(std::int64_t{1} << 40);

  CHECK(successor.succeed().says("continuing model.ckpt.dw from step"));
  CHECK(frozen.succeed().says("no contact with the server"));
  late.succeed();
  for (int step = 4; step <= 60; step += 4) {
    const std::string name = fmt::format("model.ckpt-{}.dw", step);
    INFO(name);
    CHECK((read(name) == read("calm/" + name)));
  }
  CHECK(read("lcurve.out") == read("calm/lcurve.out"));
}

TEST_CASE_METHOD(ServerWorkspace, "the inexact modes outlast a cut link and a killed group") {
  const std::string mode =
      GENERATE(R"("staleness": 1, "transfer": "bfloat16")", R"("local_steps": 2)");
  write_served("input.json", fmt::format(R"({{"batches_per_step": 2, "timeout": 2, {}}})", mode),
               R"({"training": {"numb_steps": 24}})");
  Process server = serve();
  Relay relay(server.port());
  Puppet meter(server.port());
  meter.greet(1);
  Process group = join(relay.port(), "", "mpirun -n 2");
  group.await("working for");
  for (int stretch = 0; stretch < 2; ++stretch) {
    relay.cut();
    relay.allow(meter.welcome.push_bytes[0] * 7 / 2);
    REQUIRE(eventually([&] { return relay.is_stalled(); }));
  }
  CHECK(status(server.port()).at("step") > 0);
  group.signal(SIGTERM);  // mpirun then kills its ranks.
  group.finish();
  join(server.port()).succeed();
  server.succeed();

  write_input("longer.json", R"({"training": {"numb_steps": 26}})");
  CHECK(succeed("deepwell train longer.json --restart model.ckpt.dw").says("from step 24"));
}

TEST_CASE_METHOD(ServerWorkspace, "a worker from outside takes part in an MPI job that listens") {
  write_served("input.json", "{}", R"({"training": {"numb_steps": 1000000}})");
  Process job(*this, "mpirun -n 2 deepwell train input.json --listen 127.0.0.1:0");
  Process guest = join(job.port(), "--patience 0");
  CHECK(eventually([&] {
    const Json workers = status(job.port()).at("workers");
    return std::ranges::count_if(workers, [](const Json& one) { return one.at("pushes") > 0; }) ==
           3;
  }));
  job.signal(SIGUSR1);
  CHECK(job.succeed().says("stopped, as asked"));
}

TEST_CASE_METHOD(ServerWorkspace, "a push that is sent again counts once") {
  write_served("input.json", R"({"batches_per_step": 2, "max_workers": 1})");
  Process server = serve();
  Puppet first(server.port());
  const server::Ticket ticket = first.start(7).ticket;
  CHECK(first.deliver(ticket) == Verdict::accepted);

  const Puppet one_too_many(server.port());
  one_too_many.send(server::Hello{.worker = 8});
  CHECK(one_too_many.expect<server::Farewell>().cause == server::Farewell::Cause::later);

  // The same worker, on a new connection, as if the receipt had been lost.
  Puppet again(server.port());
  again.greet(7);
  CHECK(again.deliver(ticket) == Verdict::superfluous);
  CHECK(status(server.port()).at("step") == 0);
  CHECK(again.deliver(again.expect<server::Assignment>().ticket) == Verdict::accepted);
  CHECK(again.expect<server::Assignment>().ticket.round == 1);
  CHECK(again.deliver(ticket) == Verdict::superfluous);

  const Json now = status(server.port());
  CHECK(now.at("step") == 1);
  CHECK(now.at("superfluous") == 2);
  CHECK(now.at("workers").size() == 1);
}

TEST_CASE_METHOD(ServerWorkspace,
                 "pushes that are not finite, cut off or too long leave no trace in the model") {
  write_served("input.json", R"({"batches_per_step": 1})");
  write_input("alone/input.json");
  succeed("cd alone && deepwell train input.json");
  Process server = serve();
  {
    Puppet puppet(server.port());
    CHECK(puppet.deliver(puppet.start(1).ticket, std::nan("")) == Verdict::not_finite);
    server.await("rejected the work of puppet 1 at step 1, on ");
    CHECK(status(server.port()).at("not_finite") == 1);
    const std::string push = puppet.push(puppet.expect<server::Assignment>().ticket, 1);
    puppet.socket.write(push.substr(0, push.size() - 1));
  }
  server.await("lost worker puppet 1");
  {
    Puppet puppet(server.port());
    server::Message push = server::encode(
        server::Push{puppet.start(2).ticket, 2, {std::vector(puppet.welcome.tally_sizes[0], 1.0)}});
    push.head[offsetof(server::Header, payload_bytes) + 7] = 0x7f;
    puppet.socket.write(push.head);
    CHECK(puppet.expect<server::Farewell>().reason.starts_with("a message has a payload of"));
  }
  join(server.port()).succeed();
  server.succeed();
  CHECK((read("model.ckpt.dw") == read("alone/model.ckpt.dw")));
}

TEST_CASE_METHOD(ServerWorkspace,
                 "a worker waits for a stopped server, and gives up with the reason") {
  write_served("input.json", "{}", R"({"training": {"numb_steps": 1000000}})");
  Process server = serve();
  Relay relay(server.port());
  Process worker = join(relay.port(), "--patience 0.3");
  worker.await("working for");
  relay.allow(std::int64_t{1} << 40);
  server.await("batch       2:");
  server.signal(SIGTERM);
  CHECK(server.succeed().says("stopped, as asked"));
  const Finished given_up = worker.finish();
  CHECK(given_up.status == 1);
  CHECK(given_up.says("it was asked to stop; trying for 0.3 s"));
  CHECK(given_up.says("no contact for 0.3 s"));
}

}  // namespace
}  // namespace deepwell::testing
