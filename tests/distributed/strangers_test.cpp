#include <catch2/catch_test_macros.hpp>

#include "deepwell/server/credentials.h"
#include "distributed/process.h"
#include "distributed/sockets.h"
#include "support/errors.h"

namespace deepwell::testing {
namespace {

using server::Address;
using server::Credentials;

void check_turned_away(Process&& worker, std::string_view reason) {
  const Finished finished = worker.finish();
  INFO(finished.log);
  CHECK(finished.status == 1);
  CHECK(finished.says(reason));
}

TEST_CASE("only addresses that spell loopback are taken for it") {
  for (const char* text : {"localhost:1", "127.0.0.1:0", "127.8.9.1:65535", "[::1]:80"}) {
    CHECK(Address::parse(text).is_loopback());
    CHECK(format_as(Address::parse(text)) == text);
  }
  for (const char* text : {"0.0.0.0:1", "[::]:1", "node7:1", "127.example.org:1"})
    CHECK_FALSE(Address::parse(text).is_loopback());
  for (const char* text : {"node7", "7700", ":7700", "node7:", "node7:65536"})
    CHECK_FAILS(Address::parse(text), "is not HOST:PORT");
}

TEST_CASE_METHOD(
    ServerWorkspace,
    "a server with credentials serves only those who have them, and tells them to nobody") {
  write_served("input.json", "{}");
  Process server = serve("--credentials secret");
  const int port = server.port();
  using std::filesystem::perms;
  for (const char* file : {"secret", "secret.key"}) {
    CHECK(std::filesystem::status(*this / file).permissions() ==
          (perms::owner_read | perms::owner_write));
  }
  const std::string token = Credentials::of_worker(*this / "secret").token;

  Credentials::of_server(*this / "foreign", "localhost");
  succeed(
      "umask 077 && (head -1 foreign; tail -n +2 secret) >forged && cp secret open && chmod 644 "
      "open");
  check_turned_away(join(port), "the server needs TLS and credentials");
  check_turned_away(join(port, "--credentials ../forged"), "the token is wrong");
  check_turned_away(join(port, "--credentials ../foreign"), "certificate verify failed");
  check_turned_away(join(port, "--credentials ../open"), "others have access to it");

  const std::string curl = fmt::format(
      "curl -sS --noproxy '*' -o page -w '%{{http_code}}' --cacert secret https://127.0.0.1:{}",
      port);
  for (const std::string path : {"/", "/status.json", "/model.dw"}) {
    CHECK(succeed(curl + path).log == "401");
    CHECK(succeed(curl + path + " -H @<(head -1 forged)").log == "401");
    CHECK(succeed(curl + path + " -H @<(head -1 secret)").log == "200");
  }
  write("as_a_browser", fmt::format("user = \"anybody:{}\"\n", token));
  CHECK(succeed(curl + "/status.json -K as_a_browser").log == "200");

  const Finished worker = join(port, "--credentials ../secret").succeed();
  for (const std::string& text :
       {worker.log, server.succeed().log, read("out.json"), read("model.ckpt.dw"), read("page")}) {
    CHECK(text.find(token) == std::string::npos);
    CHECK(text.find("PRIVATE KEY") == std::string::npos);
  }
}

TEST_CASE_METHOD(ServerWorkspace,
                 "ranks get the credentials over MPI, and a job's own server is closed to others") {
  write_served("input.json", "{}");
  succeed(
      "mkdir empty && mpirun -n 1 deepwell train input.json --credentials secret : -n 1 --wdir "
      "empty deepwell train absent.json");
  CHECK(std::filesystem::is_empty(*this / "empty"));

  write_served("input.json", "{}", R"({"training": {"numb_steps": 1000000}})");
  const Process job(*this, "deepwell train input.json --threads 1");
  check_turned_away(join(job.port()), "the token is wrong");
}

TEST_CASE_METHOD(ServerWorkspace,
                 "strangers are told why or dropped, and the server goes on serving") {
  write_served("input.json", R"({"timeout": 2})");
  Process server = serve();
  const int port = server.port();
  const auto answer_to = [&](const std::string& bytes) {
    const Puppet stranger(port);
    stranger.socket.write(bytes);
    return stranger.expect<server::Farewell>().reason;
  };
  const std::string hello = bytes_of(server::encode(server::Hello{.worker = 1}));
  const auto changed = [&](std::size_t place, char byte) {
    return std::string(hello).replace(place, 1, 1, byte);
  };
  CHECK(answer_to(changed(offsetof(server::Header, version), 2)) ==
        "protocol version 2 was spoken, and 1 is needed");
  CHECK(answer_to(changed(offsetof(server::Header, field_bytes) + 7, 0x7f))
            .ends_with("and 4096 are allowed"));
  CHECK(answer_to(changed(offsetof(server::Header, payload_bytes) + 7, 0x7f))
            .ends_with("bytes, not 0"));
  CHECK(answer_to(changed(sizeof(server::Header) + 7, 0x7f)) == "a message's fields are cut off");
  CHECK(answer_to(bytes_of(server::encode(server::Ready{}))) == "the first message is not a hello");
  Socket::to(port).write(hello.substr(0, hello.size() / 2));
  {
    const Socket endless = Socket::to(port);
    endless.write("GET /" + std::string((8 << 10) - 5, 'a'));
    CHECK(endless.read(12) == "HTTP/1.1 400");
  }

  write_served("other.json", "{}", R"({"model": {"fitting_net": {"neuron": [8]}}})");
  check_turned_away(join(port, "../other.json"),
                    "the worker has a different model than the server");
  CHECK(Socket::to(port).read(1).empty());  // The server hangs up on one that says nothing.
  std::vector<Socket> silent;
  silent.reserve(300);
  while (silent.size() < 300) silent.push_back(Socket::to(port));
  join(port).succeed();
  server.succeed();
}

}  // namespace
}  // namespace deepwell::testing
