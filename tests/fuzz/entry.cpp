// What libFuzzer calls. It leaves flags with two dashes to us: --target=NAME chooses the parser,
// --seeds=FOLDER writes its seeds there, and --seconds=N ends the search after that much CPU time.
// libFuzzer's own limit is on the clock, by which a busy machine would do less.

#include <algorithm>
#include <csignal>
#include <ctime>
#include <optional>
#include <span>
#include <tuple>

#include "deepwell/base/error.h"
#include "deepwell/base/files.h"
#include "deepwell/base/log.h"
#include "deepwell/base/text.h"
#include "deepwell/base/threads.h"
#include "fuzz/target.h"

namespace deepwell::fuzz {
namespace {

Target chosen;
std::optional<std::clock_t> seconds;

std::string_view flag(std::span<char*> arguments, std::string_view start) {
  for (const std::string_view argument : arguments) {
    if (argument.starts_with(start)) return argument.substr(start.size());
  }
  return "";
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(const int* count, char*** words) {
  const std::span arguments(*words, *count);
  const std::vector<Target> all = targets();
  const auto target = std::ranges::find(all, flag(arguments, "--target="), &Target::name);
  if (target == all.end()) throw Error("--target= names no parser");
  chosen = *target;
  seconds = to_number<std::clock_t>(flag(arguments, "--seconds="));
  set_thread_count(1);
  set_log_sink([](LogLevel, std::string_view) {});
  if (const Path folder = flag(arguments, "--seeds="); !folder.empty()) {
    for (int number = 0; const std::string& seed : chosen.seeds())
      write_file(folder / fmt::format("seed-{}", number++), seed);
  }
  return 0;
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) try {
  // On this signal, libFuzzer prints its counts and ends with status 0.
  if (seconds && std::clock() / CLOCKS_PER_SEC >= *seconds) std::ignore = std::raise(SIGUSR1);
  chosen.read({bytes, size});
  return 0;
} catch (const std::exception&) {
  return 0;
}

}  // namespace deepwell::fuzz
