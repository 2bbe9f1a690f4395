#include "distributed/process.h"

#include <catch2/catch_test_macros.hpp>
#include <csignal>
#include <nlohmann/json.hpp>
#include <thread>

#include "support/shell.h"

namespace deepwell::testing {

bool eventually(FunctionRef<bool()> condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(2);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return true;
}

Process::Process(const Workspace& workspace, const std::string& command, const Path& folder) {
  files_.write("log", "");
  const std::string line = fmt::format(
      "(mkdir -p {0} && cd {0} && echo $BASHPID >{1}.new && mv {1}.new {1} && exec {2} >>{3} "
      "2>&1); exit $?",
      shell_word(folder), shell_word(files_ / "id"), command, shell_word(files_ / "log"));
  end_ = std::async(std::launch::async, [&workspace, line] { return workspace.run(line); });
  REQUIRE(eventually([&] { return std::filesystem::exists(files_ / "id"); }));
  id_ = std::stoi(read_file(files_ / "id"));
}

Process::~Process() { signal(SIGKILL); }

bool Process::has_ended() const {
  return end_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

void Process::signal(int number) const {
  if (!has_ended()) kill(id_, number);
}

std::string Process::log() const { return read_file(files_ / "log"); }

void Process::await(std::string_view words) const {
  const auto says = [&] { return log().find(words) != std::string::npos; };
  eventually([&] { return says() || has_ended(); });
  INFO("waiting for '" << words << "' in\n" << log());
  REQUIRE(says());
}

Finished Process::finish() {
  const bool has_come = eventually([&] { return has_ended(); });
  INFO(log());
  REQUIRE(has_come);
  return {end_.get().status, log()};
}

Finished Process::succeed() {
  Finished finished = finish();
  INFO(finished.log);
  REQUIRE(finished.status == 0);
  return finished;
}

int Process::port() const {
  constexpr std::string_view kBefore = " weights at 127.0.0.1:";
  await(kBefore);
  const std::string text = log();
  return std::stoi(text.substr(text.find(kBefore) + kBefore.size()));
}

void ServerWorkspace::write_served(const Path& name, std::string_view distributed,
                                   std::string_view patch) const {
  Json changes = Json::parse(patch);
  changes["training"]["distributed"] = Json::parse(distributed);
  changes["training"]["distributed"]["strategy"] = "parameter_server";
  write_input(name, changes.dump());
}

Json ServerWorkspace::status(int port) const {
  return Json::parse(
      succeed(fmt::format("curl -sSf --noproxy '*' http://127.0.0.1:{}/status.json", port)).log);
}

}  // namespace deepwell::testing
