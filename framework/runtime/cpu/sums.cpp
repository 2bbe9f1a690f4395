// Highway compiles this file once per instruction set, and picks one at run time.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "deepwell/runtime/cpu/sums.cpp"
#include <hwy/foreach_target.h>  // IWYU pragma: keep

#include <hwy/highway.h>

#include <algorithm>
#include <limits>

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
  /// NaN wins, and stays. Highway's Ne is false for NaN on AVX2 and later.
  static HWY_INLINE auto combine(auto a, auto b) {
    return hn::IfThenElse(hn::Or(hn::Lt(a, b), hn::Not(hn::Eq(b, b))), b, a);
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

template <class T>
void add_rows(Operands operands, const View& result) {
  const T* rows = operands[0].as<T>();
  const std::int64_t width = result.row_size;
  if (width == 1) {
    const T term = reduce_run<T, Sum<T>>(rows, operands[0].rows);
    return accumulate<T, Sum<T>>(&term, result.as<T>(), 1);
  }
  for (std::int64_t row = 0; row < operands[0].rows; ++row)
    accumulate<T, Sum<T>>(rows + row * width, result.as<T>(), width);
}

/// Combines each row into that of the result which the index names, if the result holds it.
template <class T, class Reduction>
void scatter_rows(Operands operands, const View& result) {
  const T* rows = operands[0].as<T>();
  T* totals = result.as<T>();
  const std::int64_t width = result.row_size;
  const std::int64_t first = result.first_row;
  const std::int64_t count = result.rows;
  const auto index = checked_index(operands[1], (*result.whole)[0]);
  for (std::int64_t begin = 0, end = 0; begin < std::ssize(index); begin = end) {
    const std::int64_t target = index[end++] - first;
    if (target < 0 || target >= count) continue;
    if (width > 1) {
      accumulate<T, Reduction>(rows + begin * width, totals + target * width, width);
      continue;
    }
    // One by one, each number would wait for the store of the one before it.
    while (end < std::ssize(index) && index[end] == index[begin]) ++end;
    const T run = reduce_run<T, Reduction>(rows + begin, end - begin);
    accumulate<T, Reduction>(&run, totals + target, 1);
  }
}

template <class T>
void scatter_maxima(Operands operands, const View& result) {
  std::fill_n(result.as<T>(), result.size(), Max<T>::kIdentity);
  scatter_rows<T, Max<T>>(operands, result);
}

Kernel find_adding_kernel(const Node& node) {
  return for_numbers(node.type.scalar.dtype, [&]<class T>(T) -> Kernel {
    if (node.primitive == &op::sum) return add_rows<T>;
    if (node.primitive == &op::scatter_add) return scatter_rows<T, Sum<T>>;
    return {};
  });
}

Kernel find_kernel(const Node& node) {
  if (node.primitive == &op::scatter_add) return from_zero(find_adding_kernel(node), node);
  return for_numbers(node.type.scalar.dtype, [&]<class T>(T) -> Kernel {
    if (node.primitive == &op::sum) return reduction_kernel<T, Sum<T>>(node.axis());
    if (node.primitive == &op::max) return reduction_kernel<T, Max<T>>(node.axis());
    if (node.primitive == &op::segment_max) return scatter_maxima<T>;
    return {};
  });
}

void add_to_total(DType dtype, const std::byte* terms, std::byte* total, std::int64_t count) {
  const auto add = [&]<class T>(T) HWY_ATTR {
    accumulate<T, Sum<T>>(reinterpret_cast<const T*>(terms), reinterpret_cast<T*>(total), count);
  };
  if (dtype == DType::float32) add(float());
  if (dtype == DType::float64) add(double());
  if (dtype == DType::int32) add(std::int32_t());
  if (dtype == DType::int64) add(std::int64_t());
}

std::pair<std::int64_t, std::int64_t> extremes(std::span<const std::int32_t> index) {
  std::int32_t lowest = index[0];
  std::int32_t highest = index[0];
  for (const std::int32_t entry : index) {
    lowest = entry < lowest ? entry : lowest;
    highest = entry > highest ? entry : highest;
  }
  return {lowest, highest};
}

}  // namespace
}  // namespace deepwell::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace deepwell::cpu {

HWY_EXPORT(add_to_total);
HWY_EXPORT(extremes);
HWY_EXPORT(find_adding_kernel);
HWY_EXPORT(find_kernel);

Kernel sum_kernel(const Node& node) { return HWY_DYNAMIC_DISPATCH(find_kernel)(node); }

Kernel sum_adding_kernel(const Node& node) {
  return HWY_DYNAMIC_DISPATCH(find_adding_kernel)(node);
}

void add_elements(DType dtype, const std::byte* terms, std::byte* total, std::int64_t count) {
  HWY_DYNAMIC_DISPATCH(add_to_total)(dtype, terms, total, count);
}

std::pair<std::int64_t, std::int64_t> index_range(std::span<const std::int32_t> index,
                                                  std::int64_t bound) {
  const auto [lowest, highest] = HWY_DYNAMIC_DISPATCH(extremes)(index);
  if (lowest < 0 || highest >= bound) throw index_error(lowest < 0 ? lowest : highest, bound);
  return {lowest, highest};
}

}  // namespace deepwell::cpu
#endif
