#include "deepwell/runtime/profile.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <mutex>

namespace deepwell {
namespace {

struct Tally {
  double seconds = 0;
  std::int64_t calls = 0;
};
using Tallies = std::map<std::string_view, Tally>;

struct Profile {
  std::atomic<bool> is_on = false;
  std::mutex mutex;
  std::chrono::steady_clock::time_point start;
  Tallies kernels, modules;
  double seconds = 0;
};

Profile& profile() {
  static Profile instance;
  return instance;
}

std::string time_table(std::string_view heading, const Tallies& tallies, double total) {
  std::vector<std::pair<std::string_view, Tally>> rows(tallies.begin(), tallies.end());
  std::ranges::stable_sort(rows, std::greater(),
                           [](const auto& row) { return row.second.seconds; });
  std::string text = fmt::format("\n\n{:>11} {:>7} {:>9}  {}", "ms", "share", "calls", heading);
  for (const auto& [name, tally] : rows) {
    text += fmt::format("\n{:11.3f} {:6.1f}% {:9}  {}", 1000 * tally.seconds,
                        100 * tally.seconds / total, tally.calls, name.empty() ? "(none)" : name);
  }
  return text;
}

}  // namespace

void start_profile() {
  Profile& state = profile();
  const std::scoped_lock lock(state.mutex);
  state.kernels.clear();
  state.modules.clear();
  state.seconds = 0;
  state.start = std::chrono::steady_clock::now();
  state.is_on = true;
}

bool is_profiling() { return profile().is_on; }

void record_time(const Node& node, double seconds) {
  Profile& state = profile();
  const std::scoped_lock lock(state.mutex);
  state.seconds += seconds;
  for (Tally* tally : {&state.kernels[node.primitive->name], &state.modules[node.scope]}) {
    tally->seconds += seconds;
    ++tally->calls;
  }
}

std::string finish_profile() {
  Profile& state = profile();
  const std::scoped_lock lock(state.mutex);
  state.is_on = false;
  const std::chrono::duration<double> whole = std::chrono::steady_clock::now() - state.start;
  return fmt::format("profile: {:.3f} s in kernels, of {:.3f} s in all{}{}", state.seconds,
                     whole.count(), time_table("kernel", state.kernels, state.seconds),
                     time_table("module", state.modules, state.seconds));
}

}  // namespace deepwell
