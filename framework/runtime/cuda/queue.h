#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "deepwell/base/function_ref.h"
#include "deepwell/runtime/cuda/libraries.h"

namespace deepwell::cuda {

/// In each block of every kernel.
constexpr std::int64_t kThreads = 256;

/// Work that a GPU does in order, while the host goes on. Use it only under that GPU's lock. Like
/// its GPU, it lasts as long as the process.
class Queue {
 public:
  /// An urgent one overtakes the others.
  explicit Queue(bool is_urgent);

  Handle stream() const { return stream_; }

  /// The bytes are taken at once, and may change afterwards.
  void upload(Address target, std::span<const std::byte> bytes);
  /// Waits for all that is queued.
  void download(std::span<std::byte> target, Address source) const;
  void copy(Address target, Address source, std::int64_t bytes) const;
  void wait() const { driver().cuStreamSynchronize(stream_); }

  /// The arguments must have the sizes of the kernel's parameters.
  template <class... Arguments>
  void launch(Handle kernel, std::int64_t blocks, std::int64_t shared_bytes,
              Arguments... arguments) const {
    if (blocks == 0) return;
    std::array<void*, sizeof...(Arguments)> places{&arguments...};
    driver().cuLaunchKernel(kernel, static_cast<unsigned>(blocks), 1, 1, kThreads, 1, 1,
                            static_cast<unsigned>(shared_bytes), stream_, places.data(), nullptr);
  }

  /// What `work` would queue, as a graph for cuGraphLaunch. None of it is done yet.
  Handle capture(FunctionRef<void()> work) const;

 private:
  /// Uploads pass through a ring of page-locked segments, from which the GPU fetches them later.
  struct Segment {
    std::byte* bytes = nullptr;
    Handle drained = nullptr;  // An event.
  };

  void turn_to_next_segment();

  Handle stream_ = nullptr;
  std::array<Segment, 8> ring_;
  std::size_t segment_ = 0;
  std::size_t filled_;  // Bytes of that one.
};

}  // namespace deepwell::cuda
