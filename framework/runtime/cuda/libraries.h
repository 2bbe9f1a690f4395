#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <vector>

// NVIDIA's libraries, loaded when they are first needed. What we call of them is declared here, so
// that building takes no toolkit. tests/cuda holds these declarations against the real headers.

namespace deepwell::cuda {

using Status = int;  // 0 is success, in each library.
using Handle = void*;
using Address = unsigned long long;  // On a device.
using Uuid = std::array<unsigned char, 16>;
using NcclId = std::array<char, 128>;

constexpr Status kOutOfMemory = 2;
constexpr int kProcessorCount = 16, kMajorCapability = 75, kMinorCapability = 76;
constexpr int kReleaseThreshold = 4, kCaptureThreadLocal = 1;
constexpr unsigned kNonBlockingStream = 1, kUntimedEvent = 2;
constexpr int kNcclSum = 0, kNcclBytes = 1, kNcclFloat32 = 7, kNcclFloat64 = 8;

#define DEEPWELL_DRIVER_CALLS(CALL)                                                        \
  CALL(cuCtxPopCurrent_v2, Handle*)                                                        \
  CALL(cuCtxPushCurrent_v2, Handle)                                                        \
  CALL(cuDeviceGet, int*, int)                                                             \
  CALL(cuDeviceGetAttribute, int*, int, int)                                               \
  CALL(cuDeviceGetCount, int*)                                                             \
  CALL(cuDeviceGetDefaultMemPool, Handle*, int)                                            \
  CALL(cuDeviceGetName, char*, int, int)                                                   \
  CALL(cuDeviceGetUuid_v2, Uuid*, int)                                                     \
  CALL(cuDevicePrimaryCtxRetain, Handle*, int)                                             \
  CALL(cuDriverGetVersion, int*)                                                           \
  CALL(cuEventCreate, Handle*, unsigned)                                                   \
  CALL(cuEventRecord, Handle, Handle)                                                      \
  CALL(cuEventSynchronize, Handle)                                                         \
  CALL(cuGetErrorString, Status, const char**)                                             \
  CALL(cuGraphDestroy, Handle)                                                             \
  CALL(cuGraphExecDestroy, Handle)                                                         \
  CALL(cuGraphInstantiateWithFlags, Handle*, Handle, unsigned long long)                   \
  CALL(cuGraphLaunch, Handle, Handle)                                                      \
  CALL(cuInit, unsigned)                                                                   \
  CALL(cuLaunchKernel, Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
       unsigned, Handle, void**, void**)                                                   \
  CALL(cuMemAllocAsync, Address*, std::size_t, Handle)                                     \
  CALL(cuMemFreeAsync, Address, Handle)                                                    \
  CALL(cuMemGetInfo_v2, std::size_t*, std::size_t*)                                        \
  CALL(cuMemHostAlloc, void**, std::size_t, unsigned)                                      \
  CALL(cuMemPoolSetAttribute, Handle, int, void*)                                          \
  CALL(cuMemcpyDtoDAsync_v2, Address, Address, std::size_t, Handle)                        \
  CALL(cuMemcpyDtoHAsync_v2, void*, Address, std::size_t, Handle)                          \
  CALL(cuMemcpyHtoDAsync_v2, Address, const void*, std::size_t, Handle)                    \
  CALL(cuModuleGetFunction, Handle*, Handle, const char*)                                  \
  CALL(cuModuleLoadData, Handle*, const void*)                                             \
  CALL(cuStreamBeginCapture_v2, Handle, int)                                               \
  CALL(cuStreamCreateWithPriority, Handle*, unsigned, int)                                 \
  CALL(cuStreamEndCapture, Handle, Handle*)                                                \
  CALL(cuStreamSynchronize, Handle)

#define DEEPWELL_NVRTC_CALLS(CALL)                                                     \
  CALL(nvrtcCompileProgram, Handle, int, const char* const*)                           \
  CALL(nvrtcCreateProgram, Handle*, const char*, const char*, int, const char* const*, \
       const char* const*)                                                             \
  CALL(nvrtcDestroyProgram, Handle*)                                                   \
  CALL(nvrtcGetCUBIN, Handle, char*)                                                   \
  CALL(nvrtcGetCUBINSize, Handle, std::size_t*)                                        \
  CALL(nvrtcGetProgramLog, Handle, char*)                                              \
  CALL(nvrtcGetProgramLogSize, Handle, std::size_t*)                                   \
  CALL(nvrtcVersion, int*, int*)

#define DEEPWELL_GEMM(T) \
  Handle, int, int, int, int, int, const T*, const T*, int, const T*, int, const T*, T*, int
#define DEEPWELL_BATCHED_GEMM(T)                                                                 \
  Handle, int, int, int, int, int, const T*, const T*, int, long long, const T*, int, long long, \
      const T*, T*, int, long long, int
#define DEEPWELL_BLAS_CALLS(CALL)                                \
  CALL(cublasCreate_v2, Handle*)                                 \
  CALL(cublasDgemmStridedBatched, DEEPWELL_BATCHED_GEMM(double)) \
  CALL(cublasDgemm_v2, DEEPWELL_GEMM(double))                    \
  CALL(cublasSetStream_v2, Handle, Handle)                       \
  CALL(cublasSetWorkspace_v2, Handle, void*, std::size_t)        \
  CALL(cublasSgemmStridedBatched, DEEPWELL_BATCHED_GEMM(float))  \
  CALL(cublasSgemm_v2, DEEPWELL_GEMM(float))

#define DEEPWELL_NCCL_CALLS(CALL)                                                \
  CALL(ncclAllReduce, const void*, void*, std::size_t, int, int, Handle, Handle) \
  CALL(ncclBroadcast, const void*, void*, std::size_t, int, int, Handle, Handle) \
  CALL(ncclCommInitRank, Handle*, int, NcclId, int)                              \
  CALL(ncclGetUniqueId, NcclId*)                                                 \
  CALL(ncclGroupEnd)                                                             \
  CALL(ncclGroupStart)

class Library {
 public:
  /// Opens the first of the files that is on the loader's path, or in a toolkit. `remedy` says
  /// what to install if none is. `describer` is its function that turns a status into words.
  Library(const std::vector<std::string>& files, std::string_view remedy, const char* describer);

  void* find(const char* symbol) const;
  [[noreturn]] void fail(const char* call, Status status) const;

 private:
  void* handle_ = nullptr;
  std::string file_;
  const char* describer_;
};

/// A function of a library. Calling it throws if it fails, and `raw` does not.
template <class... Arguments>
struct Call {
  Call(const Library& library, const char* name)
      : library(&library), name(name), raw(reinterpret_cast<decltype(raw)>(library.find(name))) {}

  void operator()(Arguments... arguments) const {
    if (const Status status = raw(arguments...)) library->fail(name, status);
  }

  const Library* library;
  const char* name;
  Status (*raw)(Arguments...);
};

#define DEEPWELL_DECLARE(name, ...) Call<__VA_ARGS__> name{library, #name};
struct Driver {
  Library library;
  DEEPWELL_DRIVER_CALLS(DEEPWELL_DECLARE)
};
struct Nvrtc {
  Library library;
  DEEPWELL_NVRTC_CALLS(DEEPWELL_DECLARE)
};
struct Blas {
  Library library;
  DEEPWELL_BLAS_CALLS(DEEPWELL_DECLARE)
};
struct Nccl {
  Library library;
  DEEPWELL_NCCL_CALLS(DEEPWELL_DECLARE)
};
#undef DEEPWELL_DECLARE

/// Each throws if its library is missing, and says what to install.
const Driver& driver();
const Nvrtc& nvrtc();
const Blas& blas();
const Nccl& nccl();

/// For the libraries that take a device's addresses as pointers.
template <class T = void>
T* pointer_to(Address address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace deepwell::cuda
