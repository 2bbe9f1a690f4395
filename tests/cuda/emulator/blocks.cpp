#include "blocks.h"

#include <ucontext.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <span>
#include <vector>

EmulatedIndex emulated_thread, emulated_block;
/// Twice what a block may ask for, so that an overrun lands where it is noticed.
double shared_memory[(96 << 10) / sizeof(double)];

namespace emulator {
namespace {

constexpr unsigned kLanes = 32;

enum class State : std::uint8_t { ready, at_warp, at_block, done };

struct Fiber {
  std::vector<char> stack = std::vector<char>(256 << 10);
  std::jmp_buf place;
  State state = State::done;
};

std::deque<Fiber> fibers;  // NOLINT(bugprone-throwing-static-initialization): they may not move.
std::jmp_buf scheduler;
void (*current_kernel)(void**);
void** current_arguments;
std::array<unsigned long long, kLanes> offers;
std::array<std::array<unsigned long long, kLanes>, kLanes> published;  // [warp, lane]

// swapcontext would make a system call for each switch.
void pause(State state) {
  Fiber& own = fibers[emulated_thread.x];
  own.state = state;
  if (_setjmp(own.place) == 0) _longjmp(scheduler, 1);
}

[[gnu::noinline]] void resume(unsigned thread) {
  emulated_thread.x = thread;
  if (_setjmp(scheduler) == 0) _longjmp(fibers[thread].place, 1);
}

void serve() {
  while (true) {
    pause(State::done);
    current_kernel(current_arguments);
  }
}

[[gnu::noinline]] void add_fiber() {
  emulated_thread.x = static_cast<unsigned>(fibers.size());
  std::vector<char>& stack = fibers.emplace_back().stack;
  static ucontext_t start;
  getcontext(&start);
  start.uc_stack = {.ss_sp = stack.data(), .ss_size = stack.size()};
  makecontext(&start, serve, 0);
  if (_setjmp(scheduler) == 0) setcontext(&start);
}

/// Up to the next barrier of the block, or to the end.
State run_warp(unsigned warp, bool backwards) {
  while (true) {
    for (unsigned lane = 0; lane < kLanes; ++lane)
      resume(warp * kLanes + (backwards ? kLanes - 1 - lane : lane));
    const auto first = fibers.begin() + std::ptrdiff_t{warp} * kLanes;
    const State state = first->state;
    if (std::any_of(first, first + kLanes, [&](const Fiber& lane) { return lane.state != state; }))
      fail("the lanes of a warp wait at different barriers");
    if (state != State::at_warp) return state;
    published[warp] = offers;
  }
}

/// Threads take turns in one order, and then in the other.
void run_block(unsigned warps) {
  static bool backwards = false;
  for (unsigned done = 0; done == 0;) {
    backwards = !backwards;
    for (unsigned warp = 0; warp < warps; ++warp)
      done += run_warp(backwards ? warps - 1 - warp : warp, backwards) == State::done ? 1 : 0;
    if (done != 0 && done != warps) fail("some threads of a block miss a barrier");
  }
}

}  // namespace

void wait_for_block() { pause(State::at_block); }

const unsigned long long* meet_warp(unsigned long long offered) {
  offers[emulated_thread.x % kLanes] = offered;
  pause(State::at_warp);
  return published[emulated_thread.x / kLanes].data();
}

void run_grid(void (*kernel)(void**), void** arguments, unsigned blocks, unsigned threads,
              unsigned shared_bytes) {
  constexpr std::size_t kWatched = 2048;
  while (fibers.size() < threads) add_fiber();
  current_kernel = kernel;
  current_arguments = arguments;
  const std::span<std::byte> shared = std::as_writable_bytes(std::span(shared_memory));
  const std::span<std::byte> beyond = shared.subspan(shared_bytes, kWatched);
  std::ranges::fill(beyond, std::byte{0xFF});
  static bool backwards = false;
  backwards = !backwards;
  for (unsigned block = 0; block < blocks; ++block) {
    emulated_block.x = backwards ? blocks - 1 - block : block;
    std::ranges::fill(shared.first(shared_bytes), std::byte{0xFF});  // NaN, or -1.
    run_block(threads / kLanes);
  }
  if (std::ranges::count(beyond, std::byte{0xFF}) != kWatched) fail("shared memory was overrun");
}

void fail(const char* reason) {
  std::fprintf(stderr, "emulated GPU: %s\n", reason);
  std::abort();
}

}  // namespace emulator
