// The part of CUDA C++ that our kernels use, for the host's compiler. It takes no standard header,
// which would double the time to compile them.

#include "blocks.h"

#define __global__
#define __device__
#define __shared__
#define __noinline__
#define __launch_bounds__(threads)
#define threadIdx emulated_thread
#define blockIdx emulated_block
#define memcpy __builtin_memcpy

#define UNARY(name)                                                    \
  static inline float name(float x) { return __builtin_##name##f(x); } \
  static inline double name(double x) { return __builtin_##name(x); }
UNARY(atan);
UNARY(cos);
UNARY(erf);
UNARY(exp);
UNARY(floor);
UNARY(log);
UNARY(sin);
UNARY(sqrt);
UNARY(tanh);
static inline float fmod(float a, float b) { return __builtin_fmodf(a, b); }
static inline double fmod(double a, double b) { return __builtin_fmod(a, b); }
static inline float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
static inline double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }
#define fabsf __builtin_fabsf
#define rintf __builtin_rintf
#define __ffs __builtin_ffs
#define __popc __builtin_popcount
#define __uint_as_float(bits) __builtin_bit_cast(float, unsigned(bits))
#define __float_as_uint(x) __builtin_bit_cast(unsigned, x)

// Only one thread runs at a time.
template <class T>
static T atomicAdd(T* place, T term) {
  const T old = *place;
  *place += term;
  return old;
}

template <class T>
static T atomicCAS(T* place, T expected, T wanted) {
  const T old = *place;
  if (old == expected) *place = wanted;
  return old;
}

static inline void __syncthreads() { emulator::wait_for_block(); }
static inline void __syncwarp() { emulator::meet_warp(0); }

template <class T>
static T __shfl_xor_sync(unsigned, T value, int distance) {
  unsigned long long bits = 0;
  memcpy(&bits, &value, sizeof value);
  memcpy(&value, emulator::meet_warp(bits) + (threadIdx.x % 32 ^ distance), sizeof value);
  return value;
}

static inline unsigned __ballot_sync(unsigned, bool vote) {
  const unsigned long long* votes = emulator::meet_warp(vote);
  unsigned mask = 0;
  for (unsigned lane = 0; lane < 32; ++lane) mask |= unsigned(votes[lane]) << lane;
  return mask;
}

/// What the emulated driver needs to know of a kernel: the sizes of its parameters, and how to call
/// it with pointers to them.
template <auto kernel>
struct Entry;
template <class... Parameters, void (*kernel)(Parameters...)>
struct Entry<kernel> {
  template <unsigned long... positions>
  static void call_with(void** arguments) {
    kernel(*(Parameters*)arguments[positions]...);
  }
  static void call(void** arguments) {
    call_with<__integer_pack(sizeof...(Parameters))...>(arguments);
  }

  void (*function)(void**) = call;
  unsigned char sizes[sizeof...(Parameters) + 1] = {sizeof(Parameters)..., 0};
};
