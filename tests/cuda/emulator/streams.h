#pragma once

#include <cuda.h>

#include <functional>

namespace emulator {

/// Work is put off for as long as CUDA's rules allow, so a wait that is missing gives wrong
/// numbers.
CUresult enqueue(CUstream stream, std::function<void()> work);
/// Does all of a stream's work now. The product is not charged a wait for that.
void drain(CUstream stream);

/// Ends the process unless the bytes lie in one live allocation.
void check_range(const void* begin, std::size_t bytes);

}  // namespace emulator
