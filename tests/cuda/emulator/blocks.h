#pragma once

// What a kernel sees of its block. Each of its threads is a fiber, which runs alone from one
// barrier to the next: a barrier that is missing gives wrong numbers, and does so every time.

// NOLINTBEGIN(readability-identifier-naming): CUDA names them.
struct EmulatedIndex {
  unsigned x;
};
extern EmulatedIndex emulated_thread, emulated_block;
// NOLINTEND(readability-identifier-naming)

namespace emulator {

void wait_for_block();
/// Waits for the warp, and returns what each of its 32 lanes has offered.
const unsigned long long* meet_warp(unsigned long long offered);

/// Calls kernel(arguments) in each thread of each block.
void run_grid(void (*kernel)(void**), void** arguments, unsigned blocks, unsigned threads,
              unsigned shared_bytes);

/// Ends the process.
[[noreturn]] void fail(const char* reason);

}  // namespace emulator
