// Highway compiles this file once per instruction set, and picks one at run time.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "deepwell/runtime/cpu/sums.cpp"
#include <hwy/foreach_target.h>  // IWYU pragma: keep

#include <hwy/highway.h>

#include <algorithm>
#include <limits>

#include "deepwell/base/threads.h"
#include "deepwell/graph/indexing.h"
#include "deepwell/graph/reductions.h"
#include "deepwell/runtime/cpu/kernels.h"

HWY_BEFORE_NAMESPACE();
namespace deepwell::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
struct Sum {
  static constexpr T kIdentity = 0;
  static HWY_INLINE auto combine(auto a, auto b) { return hn::Add(a, b); }
};

template <class T>
struct Max {
  using Limits = std::numeric_limits<T>;
  static constexpr T kIdentity = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  static HWY_INLINE auto combine(auto a, auto b) {
    return hn::IfThenElse(hn::Or(hn::Lt(a, b), hn::Ne(b, b)), b, a);  // NaN wins, and stays.
  }
};

/// Combines `count` consecutive numbers. Halving keeps the rounding error of a long sum small.
template <class T, class Reduction>
T reduce_run(const T* x, std::int64_t count) {
  const hn::ScalableTag<T> d;
  const hn::CappedTag<T, 1> one;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(d));
  if (count > 128 * lanes) {
    const std::int64_t half = count / 2 / lanes * lanes;
    return hn::GetLane(
        Reduction::combine(hn::Set(one, reduce_run<T, Reduction>(x, half)),
                           hn::Set(one, reduce_run<T, Reduction>(x + half, count - half))));
  }
  auto total = hn::Set(one, Reduction::kIdentity);
  std::int64_t at = 0;
  if (count >= 2 * lanes) {
    auto partial = hn::LoadU(d, x);
    for (at = lanes; at + lanes <= count; at += lanes) {
      partial = Reduction::combine(partial, hn::LoadU(d, x + at));
    }
    T parts[hn::MaxLanes(d)];
    hn::StoreU(partial, d, parts);
    for (const T part : parts) total = Reduction::combine(total, hn::Set(one, part));
  }
  for (; at < count; ++at) total = Reduction::combine(total, hn::LoadU(one, x + at));
  return hn::GetLane(total);
}

/// total = combine(total, row), element by element.
template <class T, class Reduction>
HWY_INLINE void accumulate(const T* row, T* total, std::int64_t width) {
  const hn::ScalableTag<T> d;
  const hn::CappedTag<T, 1> one;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(d));
  std::int64_t at = 0;
  for (; at + lanes <= width; at += lanes) {
    hn::StoreU(Reduction::combine(hn::LoadU(d, total + at), hn::LoadU(d, row + at)), d, total + at);
  }
  for (; at < width; ++at) {
    const auto combined = Reduction::combine(hn::LoadU(one, total + at), hn::LoadU(one, row + at));
    hn::StoreU(combined, one, total + at);
  }
}

/// [outer, length, inner] to [outer, inner].
template <class T, class Reduction>
void reduce_axis(const T* x, T* y, std::int64_t outer, std::int64_t length, std::int64_t inner) {
  if (inner == 1 && length < 8) {  // Too short for a loop of its own: go down the columns.
    const hn::CappedTag<T, 1> one;
    std::fill_n(y, outer, Reduction::kIdentity);
    for (std::int64_t column = 0; column < length; ++column) {
      for (std::int64_t row = 0; row < outer; ++row) {
        const auto term = hn::LoadU(one, x + row * length + column);
        hn::StoreU(Reduction::combine(hn::LoadU(one, y + row), term), one, y + row);
      }
    }
    return;
  }
  for (std::int64_t block = 0; block < outer; ++block, x += length * inner, y += inner) {
    if (inner == 1) {
      *y = reduce_run<T, Reduction>(x, length);
      continue;
    }
    std::fill_n(y, inner, Reduction::kIdentity);
    for (std::int64_t row = 0; row < length; ++row)
      accumulate<T, Reduction>(x + row * inner, y, inner);
  }
}

template <class T, class Reduction>
Kernel reduction_kernel(int axis) {
  return [axis](Operands operands, const View& result) {
    const std::int64_t inner = result.stride(axis);
    reduce_axis<T, Reduction>(operands[0].as<T>(), result.as<T>(), result.size() / inner,
                              operands[0].dim(axis), inner);
  };
}

/// The part of a scatter that lands in rows `begin` to `end` - 1.
template <class T, class Reduction>
void scatter_into(const T* rows, std::span<const std::int32_t> index, const View& result,
                  std::int64_t begin, std::int64_t end) {
  const std::int64_t width = result.row_size;
  T* totals = result.as<T>();
  std::fill(totals + begin * width, totals + end * width, Reduction::kIdentity);
  for (const std::int32_t target : index) {
    if (target >= begin && target < end)
      accumulate<T, Reduction>(rows, totals + target * width, width);
    rows += width;
  }
}

/// Each thread owns some rows of the result and scans the whole index, which keeps the order of
/// additions. That pays only if adding a row costs much more than skipping it.
template <class T, class Reduction>
void scatter_rows(Operands operands, const View& result) {
  const auto index = checked_index(operands[1], result.rows);
  const bool is_large = result.row_size >= 32 && operands[0].size() >= 32768;
  const std::int64_t parts = is_large ? thread_count() : 1;
  parallel_ranges(result.rows, (result.rows + parts - 1) / parts,
                  [&](std::int64_t begin, std::int64_t end) {
                    scatter_into<T, Reduction>(operands[0].as<T>(), index, result, begin, end);
                  });
}

Kernel find_kernel(const Node& node) {
  return for_numbers(node.type.scalar.dtype, [&]<class T>(T) -> Kernel {
    if (node.primitive == &op::sum) return reduction_kernel<T, Sum<T>>(node.axis());
    if (node.primitive == &op::max) return reduction_kernel<T, Max<T>>(node.axis());
    if (node.primitive == &op::scatter_add) return scatter_rows<T, Sum<T>>;
    if (node.primitive == &op::segment_max) return scatter_rows<T, Max<T>>;
    return {};
  });
}

}  // namespace
}  // namespace deepwell::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace deepwell::cpu {

HWY_EXPORT(find_kernel);

Kernel sum_kernel(const Node& node) { return HWY_DYNAMIC_DISPATCH(find_kernel)(node); }

}  // namespace deepwell::cpu
#endif
