// The driver, with two GPUs. It refuses what the real one documents as wrong: a call without a
// context, and a wait or an allocation in the middle of a capture.

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <deque>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "blocks.h"
#include "deepwell/base/sizes.h"
#include "streams.h"

using Work = std::function<void()>;

// NOLINTBEGIN(readability-identifier-naming, performance-no-int-to-ptr): cuda.h names them.
struct CUgraph_st {
  std::vector<Work> work;
};
struct CUgraphExec_st {
  std::shared_ptr<std::vector<Work>> work;
};
struct CUstream_st {
  bool is_urgent;
  std::deque<Work> pending;
  std::size_t done = 0;
  std::unique_ptr<CUgraph_st> captured;
};
struct CUevent_st {
  CUstream stream = nullptr;
  std::size_t position = 0;
};
/// As Entry, in language.cuh.
struct CUfunc_st {
  void (*function)(void**);
  unsigned char first_size;
};

namespace emulator {
namespace {

constexpr int kDevices = 2;
constexpr std::size_t kMemory = std::size_t{2} << 30;
constexpr std::size_t kPage = 4096;

std::recursive_mutex mutex;
thread_local int context_depth = 0;
std::size_t allocated = 0;

// These are used while static objects are destroyed.
std::map<CUdeviceptr, std::size_t>& allocations() {
  static auto& all = *new std::map<CUdeviceptr, std::size_t>;
  return all;
}
std::map<std::string, long>& counters() {
  static auto& all = *new std::map<std::string, long>;
  return all;
}

void run_until(CUstream stream, std::size_t position) {
  const std::scoped_lock lock(mutex);
  for (; stream->done < position && !stream->pending.empty(); ++stream->done) {
    stream->pending.front()();
    stream->pending.pop_front();
  }
}

CUresult outside_capture(CUstream stream) {
  if (context_depth == 0) return CUDA_ERROR_INVALID_CONTEXT;
  return stream->captured ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : CUDA_SUCCESS;
}

void count(const char* event) {
  const std::scoped_lock lock(mutex);
  ++counters()[event];
}

CUresult enqueue_copy(void* target, const void* source, std::size_t bytes, CUstream stream) {
  return enqueue(stream, [=] { std::memcpy(target, source, bytes); });
}

}  // namespace

CUresult enqueue(CUstream stream, Work work) {
  if (context_depth == 0) return CUDA_ERROR_INVALID_CONTEXT;
  const std::scoped_lock lock(mutex);
  if (stream->captured) {
    stream->captured->work.push_back(std::move(work));
  } else {
    stream->pending.push_back(std::move(work));
  }
  return CUDA_SUCCESS;
}

void drain(CUstream stream) { run_until(stream, ~std::size_t{0}); }

void check_range(const void* begin, std::size_t bytes) {
  const std::scoped_lock lock(mutex);
  const auto address = reinterpret_cast<CUdeviceptr>(begin);
  const auto after = allocations().upper_bound(address);
  if (bytes == 0) return;
  if (after == allocations().begin() ||
      address + bytes > std::prev(after)->first + std::prev(after)->second)
    fail("a library call reaches outside an allocation");
}

}  // namespace emulator

using namespace emulator;

/// For tests: how often "kernels", "graphs", "captures", "uploads", "downloads" or "waits" (for a
/// stream that is not urgent) have been asked for.
extern "C" long emulated_count(const char* event) {
  const std::scoped_lock lock(mutex);
  return counters()[event];
}

CUresult cuInit(unsigned) { return CUDA_SUCCESS; }

CUresult cuDriverGetVersion(int* version) {
  *version = CUDA_VERSION;
  return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult, const char** words) {
  *words = "the emulator refuses it";
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  *count = kDevices;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int number) {
  *device = number;
  return number < kDevices ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
  // With so few processors, blocks have to go round their loops.
  const std::map<CUdevice_attribute, int> known{{CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 2},
                                                {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 9},
                                                {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0}};
  if (!known.contains(attribute)) return CUDA_ERROR_INVALID_VALUE;
  *value = known.at(attribute);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char* name, int length, CUdevice) {
  std::snprintf(name, length, "emulated");
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) {
  *uuid = {{static_cast<char>(1 + device)}};
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool* pool, CUdevice) {
  *pool = nullptr;
  return CUDA_SUCCESS;
}

CUresult cuMemPoolSetAttribute(CUmemoryPool, CUmemPool_attribute, void*) { return CUDA_SUCCESS; }

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) {
  *context = reinterpret_cast<CUcontext>(&mutex);
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext) {
  ++context_depth;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext*) {
  --context_depth;
  return CUDA_SUCCESS;
}

CUresult cuMemGetInfo(std::size_t* free, std::size_t* total) {
  *free = kMemory - allocated;
  *total = kMemory;
  return context_depth > 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

/// It is full of NaN, and ends at a page that cannot be touched.
CUresult cuMemAllocAsync(CUdeviceptr* address, std::size_t bytes, CUstream stream) {
  if (const CUresult refusal = outside_capture(stream)) return refusal;
  const std::scoped_lock lock(mutex);
  if (bytes > kMemory - allocated) return CUDA_ERROR_OUT_OF_MEMORY;
  const std::size_t mapped = deepwell::round_up(static_cast<std::int64_t>(bytes), kPage);
  auto* pages = static_cast<char*>(
      mmap(nullptr, mapped + kPage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  std::memset(pages, 0xFF, mapped);
  mprotect(pages + mapped, kPage, PROT_NONE);
  *address = reinterpret_cast<CUdeviceptr>(pages) + (mapped - bytes) / 8 * 8;
  allocations()[*address] = bytes;
  allocated += bytes;
  return CUDA_SUCCESS;
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  if (const CUresult refusal = outside_capture(stream)) return refusal;
  return enqueue(stream, [address] {
    const std::size_t bytes = allocations().extract(address).mapped();
    allocated -= bytes;
    munmap(reinterpret_cast<void*>(address / kPage * kPage), bytes + kPage);
  });
}

CUresult cuMemHostAlloc(void** memory, std::size_t bytes, unsigned) {
  *memory = ::operator new(bytes);
  return context_depth > 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr target, const void* source, std::size_t bytes,
                           CUstream stream) {
  count("uploads");
  check_range(reinterpret_cast<void*>(target), bytes);
  return enqueue_copy(reinterpret_cast<void*>(target), source, bytes, stream);
}

CUresult cuMemcpyDtoHAsync(void* target, CUdeviceptr source, std::size_t bytes, CUstream stream) {
  count("downloads");
  check_range(reinterpret_cast<void*>(source), bytes);
  return enqueue_copy(target, reinterpret_cast<void*>(source), bytes, stream);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr target, CUdeviceptr source, std::size_t bytes,
                           CUstream stream) {
  check_range(reinterpret_cast<void*>(source), bytes);
  check_range(reinterpret_cast<void*>(target), bytes);
  return enqueue_copy(reinterpret_cast<void*>(target), reinterpret_cast<void*>(source), bytes,
                      stream);
}

CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned, int priority) {
  *stream = new CUstream_st{.is_urgent = priority < 0};
  return outside_capture(*stream);
}

CUresult cuStreamSynchronize(CUstream stream) {
  if (const CUresult refusal = outside_capture(stream)) return refusal;
  if (!stream->is_urgent) count("waits");
  drain(stream);
  return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent* event, unsigned) {
  *event = new CUevent_st;
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  *event = {stream, stream->done + stream->pending.size()};
  return outside_capture(stream);
}

CUresult cuEventSynchronize(CUevent event) {
  if (event->stream != nullptr) run_until(event->stream, event->position);
  return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode) {
  if (const CUresult refusal = outside_capture(stream)) return refusal;
  count("captures");
  stream->captured = std::make_unique<CUgraph_st>();
  return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  *graph = stream->captured.release();
  return *graph != nullptr ? CUDA_SUCCESS : CUDA_ERROR_ILLEGAL_STATE;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* ready, CUgraph graph, unsigned long long) {
  *ready = new CUgraphExec_st{std::make_shared<std::vector<Work>>(graph->work)};
  return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream) {
  count("graphs");
  return enqueue(stream, [all = graph->work] {
    for (const Work& work : *all) work();
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  delete graph;
  return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec graph) {
  delete graph;
  return CUDA_SUCCESS;
}

/// An image is its length, and then a shared library.
CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  std::size_t length = 0;
  std::memcpy(&length, image, sizeof length);
  std::string path = std::filesystem::temp_directory_path() / "kernels-XXXXXX";
  const int file = mkstemp(path.data());
  const bool is_whole =
      std::cmp_equal(write(file, static_cast<const char*>(image) + sizeof length, length), length);
  close(file);
  *module = is_whole ? static_cast<CUmodule>(dlopen(path.c_str(), RTLD_NOW)) : nullptr;
  unlink(path.c_str());
  return *module != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_IMAGE;
}

CUresult cuModuleGetFunction(CUfunction* kernel, CUmodule module, const char* name) {
  *kernel = static_cast<CUfunction>(dlsym(module, (std::string("entry_of_") + name).c_str()));
  return *kernel != nullptr ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuLaunchKernel(CUfunction kernel, unsigned blocks, unsigned, unsigned, unsigned threads,
                        unsigned, unsigned, unsigned shared_bytes, CUstream stream,
                        void** arguments, void**) {
  if (blocks == 0 || threads > 1024 || shared_bytes > 48 << 10) return CUDA_ERROR_INVALID_VALUE;
  count("kernels");
  std::vector<unsigned long long> values;
  for (const unsigned char* size = &kernel->first_size; *size != 0; ++size)
    std::memcpy(&values.emplace_back(), *arguments++, *size);
  return enqueue(stream, [=]() mutable {
    std::vector<void*> places;
    places.reserve(values.size());
    for (unsigned long long& value : values) places.push_back(&value);
    run_grid(kernel->function, places.data(), blocks, threads, shared_bytes);
  });
}
// NOLINTEND(readability-identifier-naming, performance-no-int-to-ptr)
