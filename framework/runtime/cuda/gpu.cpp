#include "deepwell/runtime/cuda/gpu.h"

#include <algorithm>
#include <limits>
#include <set>

#include "deepwell/base/error.h"
#include "deepwell/base/sizes.h"

namespace deepwell::cuda {
namespace {

/// A thread computes an element of a fused product alone. For larger ones, tiles are faster.
constexpr std::int64_t kFusedMultiplications = 2048;

/// A batch of twice this still has no tensor of 2^31 elements, unless one is most of it.
constexpr std::int64_t kMostBatchBytes = std::int64_t{6} << 30;

/// cuBLAS's manual recommends this for Hopper. With its own, it would allocate during a capture.
constexpr std::int64_t kBlasWorkspace = 32 << 20;

class GpuMirror final : public Mirror {
 public:
  GpuMirror(const Gpu& gpu, const Storage& storage) : gpu_(gpu), storage_(storage) {}

  const Gpu& gpu() const { return gpu_; }

  void before_host_use(Use use) override {
    if (use != Use::replace && current_ == Current::device) {
      const Gpu::Lock lock(gpu_);
      if (current_ == Current::device) {
        gpu_.queue().download(used_bytes(), memory_.address());
        gpu_.finish();
        current_ = Current::both;
      }
    }
    if (use != Use::read) current_ = Current::host;
  }

  Address before_device_use(Gpu::Access access, std::int64_t room) {
    if (const std::int64_t needed = std::max(room, storage_.used); needed > memory_.size()) {
      Memory larger(gpu_, std::max(needed, storage_.capacity));
      if (current_ != Current::host)
        gpu_.queue().copy(larger.address(), memory_.address(), storage_.used);
      memory_ = std::move(larger);
    }
    if (current_ == Current::host && access != Gpu::Access::replace) {
      gpu_.queue().upload(memory_.address(), used_bytes());
      current_ = Current::both;
    }
    if (access != Gpu::Access::read) current_ = Current::device;
    return memory_.address();
  }

 private:
  enum class Current : std::uint8_t { host, both, device };

  std::span<std::byte> used_bytes() const {
    return {storage_.data, static_cast<std::size_t>(storage_.used)};
  }

  const Gpu& gpu_;
  const Storage& storage_;
  Memory memory_;
  std::atomic<Current> current_ = Current::host;
};

}  // namespace

Memory::Memory(const Gpu& gpu, std::int64_t bytes) : Memory(gpu, bytes, gpu.queue()) {}

Memory::Memory(const Gpu& gpu, std::int64_t bytes, const Queue& queue) : gpu_(&gpu), size_(bytes) {
  if (bytes == 0) return;
  const auto& allocate = driver().cuMemAllocAsync;
  Status status = allocate.raw(&address_, bytes, queue.stream());
  if (status == kOutOfMemory) {
    gpu.queue().wait();  // Some may be about to come back.
    status = allocate.raw(&address_, bytes, queue.stream());
  }
  if (status == kOutOfMemory) {
    std::size_t free = 0, total = 0;
    driver().cuMemGetInfo_v2(&free, &total);
    throw Error("{} is out of memory: {} MB more were needed, and {} of its {} MB are free",
                gpu.name(), divide_up(bytes, 1 << 20), free >> 20, total >> 20);
  }
  if (status != 0) driver().library.fail(allocate.name, status);
}

Memory& Memory::operator=(Memory&& other) noexcept {
  std::swap(gpu_, other.gpu_);
  std::swap(address_, other.address_);
  std::swap(size_, other.size_);
  return *this;
}

// NOLINTNEXTLINE(bugprone-exception-escape): the driver has been loaded already.
Memory::~Memory() {
  if (address_ == 0) return;
  const Gpu::Lock lock(*gpu_);
  driver().cuMemFreeAsync.raw(address_, gpu_->queue().stream());
}

// Destructors take locks too, even once the driver has shut down. If the context is lost, the next
// call says so.
Gpu::Lock::Lock(const Gpu& gpu) : held_(gpu.mutex_) {
  driver().cuCtxPushCurrent_v2.raw(gpu.context_);
}

// NOLINTNEXTLINE(bugprone-exception-escape): as above.
Gpu::Lock::~Lock() {
  Handle ours = nullptr;
  driver().cuCtxPopCurrent_v2.raw(&ours);
}

int Gpu::count() {
  int count = 0;
  driver().cuInit(0);
  driver().cuDeviceGetCount(&count);
  if (count == 0) throw Error("CUDA finds no GPU");
  return count;
}

const Gpu& Gpu::numbered(int number) {
  static std::mutex mutex;
  // Never destroyed, as arrays may outlive any static object.
  static auto& opened = *new std::map<int, const Gpu*>;
  const std::scoped_lock lock(mutex);
  const Gpu*& gpu = opened[number];
  if (gpu != nullptr) return *gpu;
  if (number < 0 || number >= count())
    throw Error("there is no cuda:{}: CUDA finds {} GPU(s), numbered from 0", number, count());
  gpu = new Gpu(number);
  return *gpu;
}

Gpu::Gpu(int number) {
  nvrtc();
  blas();
  int device = 0;
  driver().cuDeviceGet(&device, number);
  const auto attribute = [&](int which) {
    int value = 0;
    driver().cuDeviceGetAttribute(&value, which, device);
    return value;
  };
  capability_ = 10 * attribute(kMajorCapability) + attribute(kMinorCapability);
  processors_ = attribute(kProcessorCount);
  std::array<char, 256> model{};
  driver().cuDeviceGetName(model.data(), model.size(), device);
  name_ = fmt::format("cuda:{} ({})", number, model.data());
  if (capability_ < 70) throw Error("{} is too old: Deepwell needs Volta or later", name_);
  driver().cuDeviceGetUuid_v2(&uuid_, device);
  driver().cuDevicePrimaryCtxRetain(&context_, device);

  const Lock lock(*this);
  std::size_t free = 0, total = 0;
  driver().cuMemGetInfo_v2(&free, &total);
  batch_bytes_ = std::min(static_cast<std::int64_t>(total / 8), kMostBatchBytes);
  // By default, the pool would hand its free memory back to the system at every wait.
  Handle pool = nullptr;
  std::uint64_t all = std::numeric_limits<std::uint64_t>::max();
  driver().cuDeviceGetDefaultMemPool(&pool, device);
  driver().cuMemPoolSetAttribute(pool, kReleaseThreshold, &all);
  queue_.emplace(/*is_urgent=*/false);
  side_queue_.emplace(/*is_urgent=*/true);
  driver().cuMemHostAlloc(reinterpret_cast<void**>(&fault_), 3 * sizeof *fault_, 0);
  fault_[0] = 0;
}

std::int64_t Gpu::fused_multiplications() const { return kFusedMultiplications; }

void Gpu::copy(const Array& source, const Array& target) const {
  if (source.dtype() != target.dtype() || source.dims() != target.dims())
    return target.assign(source);
  const Lock lock(*this);
  const Address from = address_of(source, Access::read);
  queue().copy(address_of(target, Access::replace), from, source.byte_count());
}

void Gpu::finish() const {
  queue().wait();
  const std::int64_t kind = std::exchange(fault_[0], 0);
  if (kind == 1) throw index_error(fault_[1], fault_[2]);
  if (kind == 2) throw groups_error(fault_[1], fault_[2]);
}

Address Gpu::address_of(const Array& array, Access access, std::int64_t room) const {
  Storage* storage = array.storage();
  if (storage == nullptr) return 0;
  if (storage->mirror == nullptr) storage->mirror = new GpuMirror(*this, *storage);
  auto& mirror = static_cast<GpuMirror&>(*storage->mirror);
  if (&mirror.gpu() != this)
    throw Error("an array that {} has used cannot serve {} too", mirror.gpu().name(), name());
  if (access == Access::replace && array.byte_count() < storage->used) access = Access::change;
  return mirror.before_device_use(access, array.is_view() ? 0 : room) + array.byte_offset();
}

Address Gpu::arena(std::int64_t bytes) const {
  if (bytes > arena_.size()) {
    arena_ = Memory();
    arena_ = Memory(*this, bytes);
  }
  return arena_.address();
}

std::vector<Handle> Gpu::load(const std::vector<KernelSource>& kernels) const {
  std::vector<const KernelSource*> missing;
  std::set<std::string_view> seen;
  for (const KernelSource& kernel : kernels) {
    if (!kernels_.contains(kernel.name) && seen.insert(kernel.name).second)
      missing.push_back(&kernel);
  }
  for (const auto& [names, image] : compile_modules(missing, capability_)) {
    Handle module = nullptr;
    driver().cuModuleLoadData(&module, image.data());
    for (const std::string& name : names) {
      Handle kernel = nullptr;
      driver().cuModuleGetFunction(&kernel, module, name.c_str());
      kernels_[name] = kernel;
    }
  }
  std::vector<Handle> handles;
  handles.reserve(kernels.size());
  for (const KernelSource& kernel : kernels) handles.push_back(kernels_.at(kernel.name));
  return handles;
}

Handle Gpu::blas_handle() const {
  if (blas_ != nullptr) return blas_;
  // Its default mode uses neither TF32 nor 16-bit arithmetic.
  blas_workspace_ = Memory(*this, kBlasWorkspace);
  blas().cublasCreate_v2(&blas_);
  blas().cublasSetStream_v2(blas_, queue().stream());
  blas().cublasSetWorkspace_v2(blas_, pointer_to(blas_workspace_.address()), kBlasWorkspace);
  return blas_;
}

}  // namespace deepwell::cuda
