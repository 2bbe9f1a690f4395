// Holds what the product declares of NVIDIA's libraries against their own headers.

#include <cublas_v2.h>
#include <cuda.h>
#include <nccl.h>
#include <nvrtc.h>

#include <type_traits>

#include "deepwell/runtime/cuda/libraries.h"

namespace deepwell::cuda {
namespace {

template <class Real, class Ours>
constexpr bool is_passed_alike() {
  if constexpr (std::is_pointer_v<Real> && std::is_pointer_v<Ours>) {
    using Target = std::remove_pointer_t<Ours>;
    if constexpr (std::is_void_v<Target>) {
      return true;
    } else {
      return is_passed_alike<std::remove_pointer_t<Real>, Target>();
    }
  } else {
    return sizeof(Real) == sizeof(Ours) && std::is_pointer_v<Real> == std::is_pointer_v<Ours> &&
           std::is_class_v<Real> == std::is_class_v<Ours> &&
           std::is_floating_point_v<Real> == std::is_floating_point_v<Ours>;
  }
}

template <class... Ours>
struct Declared {
  template <class Result, class... Real>
  static constexpr bool matches(Result (*)(Real...)) {
    return sizeof(Result) == sizeof(Status) && (is_passed_alike<Real, Ours>() && ...);
  }
};

#define MATCH(name, ...) static_assert(Declared<__VA_ARGS__>::matches(::name));
DEEPWELL_DRIVER_CALLS(MATCH)
DEEPWELL_NVRTC_CALLS(MATCH)
DEEPWELL_BLAS_CALLS(MATCH)
DEEPWELL_NCCL_CALLS(MATCH)

static_assert(kOutOfMemory == CUDA_ERROR_OUT_OF_MEMORY);
static_assert(kProcessorCount == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
static_assert(kMajorCapability == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
static_assert(kMinorCapability == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
static_assert(kReleaseThreshold == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD);
static_assert(kCaptureThreadLocal == CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
static_assert(kNonBlockingStream == CU_STREAM_NON_BLOCKING &&
              kUntimedEvent == CU_EVENT_DISABLE_TIMING);
static_assert(kNcclSum == ncclSum && kNcclBytes == ncclUint8);
static_assert(kNcclFloat32 == ncclFloat32 && kNcclFloat64 == ncclFloat64);
static_assert(CUBLAS_OP_N == 0 && CUBLAS_OP_T == 1);

}  // namespace
}  // namespace deepwell::cuda
