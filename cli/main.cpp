#include <chrono>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <thread>

#include "deepwell/base/error.h"
#include "deepwell/base/text.h"
#include "deepwell/base/threads.h"
#include "deepwell/cli/flags/command_line.h"
#include "deepwell/distributed/mpi_job.h"
#include "deepwell/distributed/nccl.h"

namespace deepwell::cli {
namespace {

int choose_threads(const CommandLine& line, int own_cores) {
  if (line.threads) return *line.threads;
  const char* variable = std::getenv("OMP_NUM_THREADS");
  if (variable == nullptr || *variable == '\0') return own_cores;
  const std::optional<int> count =
      to_number<int>(split(variable, ',')[0]);  // It may list nested levels.
  if (!count) throw Error("OMP_NUM_THREADS is '{}', not a number", variable);
  return *count;
}

Console::Settings log_settings(const CommandLine& line, const Exchange& exchange) {
  Console::Settings settings = line.log;
  if (exchange.rank() == 0) return settings;
  settings.prefix = fmt::format("rank {}: ", exchange.rank());
  if (line.mpi_log == "workers" && !settings.path.empty())
    settings.path += fmt::format(".{}", exchange.rank());
  if (line.mpi_log == "master") settings.level = std::min(settings.level, LogLevel::error);
  return settings;
}

int run(const CommandLine& line) {
  Exchange alone;
  std::unique_ptr<MpiJob> mpi;
  std::optional<Console> console;
  try {
    mpi = join_mpi_job();
    Exchange& exchange = mpi ? *mpi : alone;
    console.emplace(log_settings(line, exchange));
    set_thread_count(choose_threads(line, mpi ? mpi->own_cores() : available_cores()));
    set_default_backend(backend_for(line.device));
    const std::unique_ptr<Exchange> over_gpus = with_nccl(exchange, default_backend());
    line.chosen(over_gpus ? *over_gpus : exchange, *console);
    console->check_written();
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    // Most errors strike all ranks alike. Rank 0 gets time to end the job, so they are told once.
    if (mpi && mpi->rank() > 0) std::this_thread::sleep_for(std::chrono::seconds(1));
    log_message(LogLevel::error, error.what());
    if (mpi && mpi->size() > 1) mpi->abort_all();
    return EXIT_FAILURE;
  }
}

}  // namespace
}  // namespace deepwell::cli

int main(int argc, char** argv) try {
  // Past the limit on a file's size, a write then fails as on a full disk, and ends in a message.
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
  deepwell::cli::CommandLine line;
  CLI11_PARSE(line.app, argc, argv);
  return deepwell::cli::run(line);
} catch (const std::exception& error) {
  std::cerr << "deepwell: " << error.what() << '\n';
  return EXIT_FAILURE;
}
