#include "deepwell/base/threads.h"

#include <algorithm>
#include <atomic>
#include <catch2/generators/catch_generators.hpp>
#include <thread>
#include <vector>

#include "deepwell/base/error.h"
#include "support/errors.h"

namespace deepwell {
namespace {

TEST_CASE("every task runs once, also when calls nest or come from two threads") {
  set_thread_count(GENERATE(1, 2, 5));
  std::vector<std::atomic<int>> runs(600);
  const auto count_all = [&] {
    for (int round = 0; round < 50; ++round) {
      parallel_for(20, [&](std::int64_t outer) {
        parallel_ranges(30, 7, [&](std::int64_t begin, std::int64_t end) {
          for (; begin < end; ++begin) ++runs[30 * outer + begin];
        });
      });
    }
  };
  std::thread other(count_all);
  count_all();
  other.join();
  CHECK(std::ranges::all_of(runs, [](const std::atomic<int>& count) { return count == 100; }));
}

TEST_CASE("what tasks write is seen by the next job, while another thread resizes the pool") {
  std::atomic<bool> is_done = false;
  std::thread resizer([&] {
    for (int turn = 0; !is_done; std::this_thread::sleep_for(std::chrono::milliseconds(1)))
      set_thread_count(2 + turn++ % 4);
  });
  constexpr int kRounds = 500;
  std::vector<int> before(16);  // Not atomic: only the pool orders the accesses.
  std::vector<int> after(16);
  for (int round = 0; round < kRounds; ++round) {
    parallel_for(16, [&](std::int64_t index) {
      std::this_thread::yield();  // Or the caller would be done before a worker arrives.
      after[index] = before[(index + 5) % 16] + 1;
    });
    before.swap(after);
  }
  is_done = true;
  resizer.join();
  CHECK(before == std::vector(16, kRounds));
}

TEST_CASE("the error of the lowest failing task reaches the caller, and the pool lives on") {
  set_thread_count(3);
  const auto fail_from_7 = [](std::int64_t index) {
    if (index >= 7) throw Error("task {} failed", index);
  };
  for (int round = 0; round < 100; ++round)
    CHECK_FAILS(parallel_for(50, fail_from_7), "task 7 failed");
  CHECK_FAILS(set_thread_count(0), "between 1 and");
}

}  // namespace
}  // namespace deepwell
