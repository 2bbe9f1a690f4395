// Highway's way to include a header once for each instruction set.
#if defined(DEEPWELL_TRANSPOSITION_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef DEEPWELL_TRANSPOSITION_INL_H
#undef DEEPWELL_TRANSPOSITION_INL_H
#else
#define DEEPWELL_TRANSPOSITION_INL_H
#endif

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace deepwell::cpu::HWY_NAMESPACE {

/// Turns over a square of as many vectors as each has lanes.
template <class D, class V, std::size_t side>
HWY_INLINE void transpose_square(D d, V (&square)[side]) {
  if constexpr (side > 1) {
    HWY_UNROLL(4)
    for (std::size_t round = 1; round < side; round *= 2) {
      V mixed[side];
      for (std::size_t at = 0; at < side / 2; ++at) {
        const V first = square[at];
        const V second = square[at + side / 2];
        mixed[2 * at] = hwy::HWY_NAMESPACE::InterleaveWholeLower(d, first, second);
        mixed[2 * at + 1] = hwy::HWY_NAMESPACE::InterleaveWholeUpper(d, first, second);
      }
      for (std::size_t at = 0; at < side; ++at) square[at] = mixed[at];
    }
  }
}

}  // namespace deepwell::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
