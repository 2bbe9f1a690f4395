#include "deepwell/runtime/cuda/queue.h"

#include <algorithm>

#include "deepwell/base/sizes.h"

namespace deepwell::cuda {
namespace {

constexpr std::size_t kSegmentBytes = 2 << 20;

}  // namespace

Queue::Queue(bool is_urgent) : filled_(kSegmentBytes) {
  driver().cuStreamCreateWithPriority(&stream_, kNonBlockingStream, is_urgent ? -1 : 0);
}

void Queue::turn_to_next_segment() {
  if (ring_[segment_].bytes != nullptr) driver().cuEventRecord(ring_[segment_].drained, stream_);
  segment_ = (segment_ + 1) % ring_.size();
  Segment& next = ring_[segment_];
  if (next.bytes == nullptr) {
    driver().cuEventCreate(&next.drained, kUntimedEvent);
    driver().cuMemHostAlloc(reinterpret_cast<void**>(&next.bytes), kSegmentBytes, 0);
  } else {
    driver().cuEventSynchronize(next.drained);
  }
  filled_ = 0;
}

void Queue::upload(Address target, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    if (filled_ == kSegmentBytes) turn_to_next_segment();
    const auto part = bytes.first(std::min(bytes.size(), kSegmentBytes - filled_));
    std::byte* staged = ring_[segment_].bytes + filled_;
    std::ranges::copy(part, staged);
    driver().cuMemcpyHtoDAsync_v2(target, staged, part.size(), stream_);
    filled_ += round_up(std::ssize(part), kCacheLine);
    target += part.size();
    bytes = bytes.subspan(part.size());
  }
}

void Queue::download(std::span<std::byte> target, Address source) const {
  if (!target.empty()) driver().cuMemcpyDtoHAsync_v2(target.data(), source, target.size(), stream_);
  wait();
}

void Queue::copy(Address target, Address source, std::int64_t bytes) const {
  if (bytes > 0) driver().cuMemcpyDtoDAsync_v2(target, source, bytes, stream_);
}

Handle Queue::capture(FunctionRef<void()> work) const {
  Handle graph = nullptr;
  driver().cuStreamBeginCapture_v2(stream_, kCaptureThreadLocal);
  try {
    work();
  } catch (...) {
    if (driver().cuStreamEndCapture.raw(stream_, &graph) == 0) driver().cuGraphDestroy.raw(graph);
    throw;
  }
  driver().cuStreamEndCapture(stream_, &graph);
  Handle ready = nullptr;
  driver().cuGraphInstantiateWithFlags(&ready, graph, 0);
  driver().cuGraphDestroy(graph);
  return ready;
}

}  // namespace deepwell::cuda
