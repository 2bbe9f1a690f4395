#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "deepwell/runtime/backend.h"
#include "deepwell/runtime/cuda/compiler.h"
#include "deepwell/runtime/cuda/queue.h"

namespace deepwell::cuda {

class Gpu;

/// A block of a GPU's memory. It is given back once the GPU's queue has passed the present point.
class Memory {
 public:
  Memory() = default;
  /// It may be used in the order of `queue`. Throws if the GPU has too little, and says how much.
  Memory(const Gpu& gpu, std::int64_t bytes, const Queue& queue);
  Memory(const Gpu& gpu, std::int64_t bytes);
  Memory(Memory&& other) noexcept { *this = std::move(other); }
  Memory& operator=(Memory&& other) noexcept;
  ~Memory();

  Address address() const { return address_; }
  std::int64_t size() const { return size_; }

 private:
  const Gpu* gpu_ = nullptr;
  Address address_ = 0;
  std::int64_t size_ = 0;
};

/// One GPU as a back end. All its programs share one queue, and so one arena. An array that they
/// use gets a Mirror here, and travels only when the other side asks for it.
class Gpu final : public Backend {
 public:
  /// Both throw unless there is a GPU, with all the libraries that it needs.
  static int count();
  static const Gpu& numbered(int number);

  std::unique_ptr<Executable> compile(const Schedule& schedule) const override;
  std::string name() const override { return name_; }
  std::int64_t fused_multiplications() const override;
  std::int64_t batch_bytes() const override { return batch_bytes_; }
  bool is_queued() const override { return true; }
  void copy(const Array& source, const Array& target) const override;

  const Uuid& uuid() const { return uuid_; }
  std::int64_t processors() const { return processors_; }

  /// Gives the GPU to this thread, which may take it again. All that follows needs one.
  class Lock {
   public:
    explicit Lock(const Gpu& gpu);
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock();

   private:
    std::scoped_lock<std::recursive_mutex> held_;
  };

  Queue& queue() const { return *queue_; }
  /// For questions whose answers should not wait for the work in that one.
  Queue& side_queue() const { return *side_queue_; }
  /// Waits for the queue, and throws if a kernel has met a bad index since the last time.
  void finish() const;

  enum class Access : std::uint8_t { read, change, replace };
  /// Where the array is for the work that is queued next. Unless it is a view, `room` bytes from
  /// there on are its own.
  Address address_of(const Array& array, Access access, std::int64_t room = 0) const;
  /// What it holds lasts for one run.
  Address arena(std::int64_t bytes) const;
  /// Where kernels report a bad index: `Fault` in elements.cuh.
  Address fault() const { return reinterpret_cast<Address>(fault_); }

  /// Compiles those that are new to this process, and to the cache on disk.
  std::vector<Handle> load(const std::vector<KernelSource>& kernels) const;
  Handle blas_handle() const;

 private:
  explicit Gpu(int number);

  Handle context_ = nullptr;
  std::string name_;
  Uuid uuid_{};
  int capability_ = 0;  // 90 for 9.0.
  std::int64_t processors_ = 0, batch_bytes_ = 0;
  std::int64_t* fault_ = nullptr;  // In the host's memory.

  mutable std::recursive_mutex mutex_;
  mutable std::optional<Queue> queue_, side_queue_;
  mutable Memory arena_, blas_workspace_;
  mutable Handle blas_ = nullptr;
  mutable std::map<std::string, Handle> kernels_;  // By name.
};

}  // namespace deepwell::cuda
