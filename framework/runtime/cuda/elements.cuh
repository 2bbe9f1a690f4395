// What all kernels share. NVRTC compiles it at run time, and has no standard library.

using Word = long long;
/// A position among the elements of a tensor, which are fewer than 2^31.
using Index = unsigned;

constexpr Index kThreads = THREADS;
constexpr Index kWarp = 32;
constexpr Index kAllLanes = ~0u;
constexpr Index kNone = ~0u;

extern __shared__ double shared_memory[];

__device__ inline Index least(Index a, Index b) { return a < b ? a : b; }
__device__ inline Index divide_up(Index count, Index size) { return (count + size - 1) / size; }

/// What has gone wrong, in the host's memory. Gpu::finish reads it.
struct Fault {
  enum Kind : Word { none, index, groups } kind;
  Word first, second;
};

/// The index, or kNone if it is out of range.
__device__ inline Index checked(int index, Index bound, Fault* fault) {
  if (Index(index) < bound) return index;
  *fault = {Fault::index, index, bound};
  return kNone;
}

/// The threads that share a loop.
struct Team {
  Index member, size;
};

// Conversions, with the rounding and the saturation of graph/dtype.h.

struct Float16 {
  unsigned short bits;
};
struct BFloat16 {
  unsigned short bits;
};

template <class A, class B>
constexpr bool kSame = false;
template <class A>
constexpr bool kSame<A, A> = true;

template <class T>
constexpr bool kFloating = kSame<T, float> || kSame<T, double>;
template <class T>
constexpr T kGreatestInteger = T(~0ull >> (65 - 8 * sizeof(T)));

__device__ inline float widened(BFloat16 x) { return __uint_as_float(unsigned(x.bits) << 16); }

__device__ inline float widened(Float16 x) {
  const unsigned size = x.bits & 0x7FFFu;
  const float value = size >= 0x7C00u  ? __uint_as_float(0x7F800000u | size << 13)
                      : size < 0x0400u ? float(size) * 0x1p-24f
                                       : __uint_as_float((size << 13) + (112u << 23));
  return x.bits == size ? value : -value;
}

/// Drops the lowest bits, rounding to the nearest and ties to even.
__device__ inline unsigned rounded_off(unsigned bits, int dropped) {
  return (bits + (1u << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
}

__device__ inline BFloat16 to_bfloat16(float x) {
  return {(unsigned short)(x != x ? 0x7FC0u : rounded_off(__float_as_uint(x), 16))};
}

__device__ inline Float16 to_float16(float x) {
  const float size = fabsf(x);
  const unsigned bits = x != x             ? 0x7E00u
                        : size >= 65520.0f ? 0x7C00u
                        : size < 0x1p-14f  ? unsigned(rintf(size * 0x1p24f))
                                           : rounded_off(__float_as_uint(size) - (112u << 23), 13);
  return {(unsigned short)(bits | (__float_as_uint(x) >> 16 & 0x8000u))};
}

template <class To, class From>
__device__ inline To convert(From x) {
  if constexpr (kSame<From, Float16> || kSame<From, BFloat16>) {
    return convert<To>(widened(x));
  } else if constexpr (kSame<To, Float16>) {
    return to_float16(float(x));
  } else if constexpr (kSame<To, BFloat16>) {
    return to_bfloat16(float(x));
  } else if constexpr (kSame<To, bool> || kFloating<To> ||
                       (!kFloating<From> && sizeof(From) <= sizeof(To))) {
    return To(x);
  } else {
    constexpr To kHigh = kGreatestInteger<To>, kLow = -kHigh - 1;
    return x != x ? 0 : x <= From(kLow) ? kLow : x >= From(kHigh) ? kHigh : To(x);
  }
}

/// T_{n+1} = 2 t T_n - T_{n-1}
template <class T>
__device__ inline T chebyshev(T t, Index degree) {
  T previous = t, current = 1;
  for (; degree > 0; --degree) {
    const T next = fma(t + t, current, -previous);
    previous = current;
    current = next;
  }
  return current;
}

// Reductions. `into` may be called on one place by many threads at once.

struct Sum {
  template <class T>
  __device__ static T identity() {
    return 0;
  }
  template <class T>
  __device__ static T of(T a, T b) {
    return a + b;
  }
  template <class T>
  __device__ static void into(T* total, T term) {
    if constexpr (kSame<T, Word>) {
      atomicAdd((unsigned long long*)total, (unsigned long long)term);
    } else {
      atomicAdd(total, term);
    }
  }
};

struct Max {
  template <class T>
  __device__ static T identity() {
    if constexpr (kFloating<T>) {
      return __uint_as_float(0xFF800000u);  // Minus infinity.
    } else {
      return -kGreatestInteger<T> - 1;
    }
  }
  /// NaN wins, and stays.
  template <class T>
  __device__ static T of(T a, T b) {
    return a < b || b != b ? b : a;
  }
  template <class T>
  __device__ static void into(T* total, T term) {
    if constexpr (sizeof(T) == 4) {
      swap_in((unsigned*)total, term);
    } else {
      swap_in((unsigned long long*)total, term);
    }
  }
  template <class Bits, class T>
  __device__ static void swap_in(Bits* place, T term) {
    for (Bits seen = *(volatile Bits*)place;;) {
      T value;
      Bits wanted;
      memcpy(&value, &seen, sizeof(T));
      value = of(value, term);
      memcpy(&wanted, &value, sizeof(T));
      if (wanted == seen) return;
      const Bits found = atomicCAS(place, seen, wanted);
      if (found == seen) return;
      seen = found;
    }
  }
};

/// Every lane of the warp must call it, and gets the result.
template <class Reduction, class T>
__device__ inline T across_warp(T value) {
  for (int distance = kWarp / 2; distance > 0; distance /= 2)
    value = Reduction::of(value, __shfl_xor_sync(kAllLanes, value, distance));
  return value;
}

/// Combines `rows` terms of `width` elements into the rows of `totals` that target(row) names.
/// add(total, row, column) gives a total with one more term. A thread goes down a stretch of one
/// column, and touches `totals` only where the target changes, which in a sorted index is seldom.
template <class Reduction, class T, class Target, class Add>
__device__ inline void accumulate(Team team, Index rows, Index width, T* totals, Target target,
                                  Add add) {
  constexpr Index kShortestStretch = 8;
  if (width == 0) return;
  const Index fair = divide_up(rows, divide_up(team.size, width));
  const Index stretch = fair < kShortestStretch ? kShortestStretch : fair;
  const Index tasks = divide_up(rows, stretch) * width;
  for (Index task = team.member; task < tasks; task += team.size) {
    const Index column = task % width, begin = task / width * stretch;
    const Index end = least(begin + stretch, rows);
    Index open = kNone;
    T total = 0;
    for (Index row = begin; row < end; ++row) {
      if (const Index next = target(row); next != open) {
        if (open != kNone) Reduction::into(totals + open * width + column, total);
        open = next;
        total = Reduction::template identity<T>();
      }
      total = add(total, row, column);
    }
    if (open != kNone) Reduction::into(totals + open * width + column, total);
  }
}
