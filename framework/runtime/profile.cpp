#include "deepwell/runtime/profile.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <mutex>
#include <ranges>

#include "deepwell/runtime/footprint.h"

namespace deepwell {
namespace {

constexpr std::size_t kMostRows = 30;

struct Tally {
  double seconds = 0;
  double flops = 0;
  std::int64_t calls = 0;
};
using Tallies = std::map<std::string, Tally>;

struct Profile {
  std::atomic<bool> is_on = false;
  std::mutex mutex;
  std::chrono::steady_clock::time_point start;
  Tallies kernels, modules, operations;
  double seconds = 0;
  double product_flops = 0;
};

Profile& profile() {
  static Profile instance;
  return instance;
}

std::string time_table(std::string_view heading, const Tallies& tallies, double total) {
  std::vector<std::pair<std::string_view, Tally>> rows(tallies.begin(), tallies.end());
  std::ranges::stable_sort(rows, std::greater(),
                           [](const auto& row) { return row.second.seconds; });
  rows.resize(std::min(rows.size(), kMostRows));
  std::string text =
      fmt::format("\n\n{:>11} {:>7} {:>8} {:>9}  {}", "ms", "share", "GFLOP/s", "calls", heading);
  for (const auto& [name, tally] : rows) {
    text += fmt::format("\n{:11.3f} {:6.1f}% {:8.1f} {:9}  {}", 1000 * tally.seconds,
                        100 * tally.seconds / total, tally.flops / (1e9 * tally.seconds + 1),
                        tally.calls, name.empty() ? "(none)" : name);
  }
  return text;
}

/// "matmul [atoms, 4] [4, 8]: float32[atoms, 8]"
std::string signature(const Node& node) {
  constexpr std::size_t kMostOperands = 3;
  std::string text(node.primitive->name);
  for (const Tensor& operand : node.operands | std::views::take(kMostOperands)) {
    text += fmt::format(" {}", operand.shape());
  }
  return fmt::format("{}: {}{}", text, node.type.scalar.dtype, node.type.shape);
}

}  // namespace

void start_profile() {
  Profile& state = profile();
  const std::scoped_lock lock(state.mutex);
  state.kernels.clear();
  state.modules.clear();
  state.operations.clear();
  state.seconds = 0;
  state.product_flops = 0;
  state.start = std::chrono::steady_clock::now();
  state.is_on = true;
}

bool is_profiling() { return profile().is_on; }

void record_time(const Node& node, const Bindings& bindings, double seconds) {
  const double flops = flop_count(node, bindings);
  Profile& state = profile();
  const std::scoped_lock lock(state.mutex);
  state.seconds += seconds;
  if (node.primitive->multiplications != nullptr) state.product_flops += flops;
  for (Tally* tally :
       {&state.kernels[std::string(node.primitive->name)], &state.modules[std::string(node.scope)],
        &state.operations[signature(node)]}) {
    tally->seconds += seconds;
    tally->flops += flops;
    ++tally->calls;
  }
}

std::string finish_profile() {
  Profile& state = profile();
  const std::scoped_lock lock(state.mutex);
  state.is_on = false;
  const std::chrono::duration<double> whole = std::chrono::steady_clock::now() - state.start;
  return fmt::format(
      "profile: {:.3f} s in kernels, of {:.3f} s in all, and {:.3f} GFLOP in products{}{}{}",
      state.seconds, whole.count(), state.product_flops / 1e9,
      time_table("kernel", state.kernels, state.seconds),
      time_table("module", state.modules, state.seconds),
      time_table("operation", state.operations, state.seconds));
}

}  // namespace deepwell
