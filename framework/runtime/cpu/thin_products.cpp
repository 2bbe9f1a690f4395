// Products in which each row meets a small matrix of its own, or nearly so. Setting up a blocked
// product for each run of rows would cost more than the arithmetic, so these go row by row.

// Highway compiles this file once per instruction set, and picks one at run time.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "deepwell/runtime/cpu/thin_products.cpp"
#include <hwy/foreach_target.h>  // IWYU pragma: keep

#include <hwy/highway.h>

#include <algorithm>

#include "deepwell/graph/products.h"
#include "deepwell/runtime/cpu/kernels.h"
#include "deepwell/runtime/row_form.h"

HWY_BEFORE_NAMESPACE();
namespace deepwell::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Index = std::int64_t;

template <class T>
constexpr Index kLanes = hn::MaxLanes(hn::ScalableTag<T>());

/// Two runs of numbers, whose dot product is wanted.
template <class T>
struct Factors {
  const T *a, *b;
};

/// The sums of the pairs of lanes in `low`, and then of those in `high`.
template <class D, class V>
HWY_INLINE V add_neighbors(D d, V low, V high) {
  return hn::Add(hn::ConcatEven(d, high, low), hn::ConcatOdd(d, high, low));
}

/// Fills y with the dot products of what next() gives. Several share the sum across the lanes.
template <class T, class Next>
HWY_INLINE void dot_products(T* y, Index count, Index length, Next next) {
  constexpr Index kTogether = std::min<Index>(4, kLanes<T>);
  const hn::ScalableTag<T> d;
  const hn::CappedTag<T, kTogether> together;
  for (; count > 0; count -= kTogether, y += kTogether) {
    Factors<T> factors[kTogether];
    hn::Vec<decltype(d)> sums[kTogether];
    for (Index at = 0; at < kTogether; ++at) {
      factors[at] = at < count ? next() : factors[0];
      sums[at] = hn::Zero(d);
    }
    Index done = 0;
    for (; done + kLanes<T> <= length; done += kLanes<T>) {
      for (Index at = 0; at < kTogether; ++at) {
        const auto [a, b] = factors[at];
        sums[at] = hn::MulAdd(hn::LoadU(d, a + done), hn::LoadU(d, b + done), sums[at]);
      }
    }
    HWY_UNROLL(4)
    for (Index at = 0; at < kTogether; ++at) {
      if (done == length) continue;
      const auto [a, b] = factors[at];
      sums[at] = hn::MulAdd(hn::LoadN(d, a + done, length - done),
                            hn::LoadN(d, b + done, length - done), sums[at]);
    }
    if constexpr (kTogether == 4) {
      sums[0] = add_neighbors(d, sums[0], sums[1]);
      sums[1] = add_neighbors(d, sums[2], sums[3]);
    }
    if constexpr (kTogether > 1) {
      sums[0] = add_neighbors(d, sums[0], sums[1]);
      for (Index lanes = kLanes<T>; lanes > kTogether; lanes /= 2)
        sums[0] = add_neighbors(d, sums[0], sums[0]);
    }
    const auto totals = hn::ResizeBitCast(together, sums[0]);
    count >= kTogether ? hn::StoreU(totals, together, y) : hn::StoreN(totals, together, y, count);
  }
}

/// [row, n] and [segment, k, n] give [row, k].
template <class T>
void rows_by_transposes(Operands operands, const View& result) {
  const std::int32_t* index = checked_index(operands[2], operands[1].rows).data();
  const Index length = operands[0].row_size;
  const Index columns = result.row_size;
  const T* row = operands[0].as<T>();
  const T* matrices = operands[1].as<T>();
  Index column = 0;
  dot_products(result.as<T>(), result.size(), length, [&]() HWY_ATTR {
    const Factors<T> factors{row, matrices + (*index * columns + column) * length};
    if (++column == columns) {
      column = 0;
      row += length;
      ++index;
    }
    return factors;
  });
}

/// [stack, m, n] and [stack, k, n] give [stack, m, k].
template <class T>
void stacks_by_transposes(Operands operands, const View& result) {
  const Index length = operands[0].dim(2);
  const Index columns = result.dim(2);
  for (Index row = 0; row < result.rows * result.dim(1); ++row) {
    const T* a = operands[0].as<T>() + row * length;
    const T* b = operands[1].as<T>() + row / result.dim(1) * operands[1].row_size;
    dot_products(result.as<T>() + row * columns, columns, length,
                 [&]() HWY_ATTR { return Factors<T>{a, std::exchange(b, b + length)}; });
  }
}

/// Calls action(first column, load, store) for each vector of a row, the last one being partial.
template <class T, class Action>
HWY_INLINE void for_each_vector(Index width, const Action& action) {
  const hn::ScalableTag<T> d;
  Index at = 0;
  for (; at + kLanes<T> <= width; at += kLanes<T>) {
    action(
        at, [&](const T* from) HWY_ATTR { return hn::LoadU(d, from); },
        [&](auto values, T* to) HWY_ATTR { hn::StoreU(values, d, to); });
  }
  if (at == width) return;
  action(
      at, [&](const T* from) HWY_ATTR { return hn::LoadN(d, from, width - at); },
      [&](auto values, T* to) HWY_ATTR { hn::StoreN(values, d, to, width - at); });
}

/// [row, depth] and [segment, depth, n] give [row, n].
template <class T, Index depth>
void rows_by_matrices(Operands operands, const View& result) {
  const hn::ScalableTag<T> d;
  const Index width = result.row_size;
  const T* a = operands[0].as<T>();
  const T* matrices = operands[1].as<T>();
  T* y = result.as<T>();
  for (const Index segment : checked_index(operands[2], operands[1].rows)) {
    const T* matrix = matrices + segment * depth * width;
    hn::Vec<decltype(d)> factors[depth];
    for (auto& factor : factors) factor = hn::Set(d, *a++);
    for_each_vector<T>(width, [&](Index at, auto load, auto store) HWY_ATTR {
      auto sum = hn::Mul(factors[0], load(matrix + at));
      for (Index k = 1; k < depth; ++k)
        sum = hn::MulAdd(factors[k], load(matrix + k * width + at), sum);
      store(sum, y + at);
    });
    y += width;
  }
}

/// [row, depth] and [row, n] add to [segment, depth, n].
template <class T, Index depth>
void add_outer_products(Operands operands, const View& result) {
  const hn::ScalableTag<T> d;
  const Index width = result.dim(2);
  const auto index = checked_index(operands[0], (*result.whole)[0]);
  const Index first = result.first_row;
  const Index count = result.rows;
  T* matrices = result.as<T>();
  for (std::size_t pair = 1; pair < operands.size(); pair += 2) {
    const T* a = operands[pair].as<T>();
    const T* b = operands[pair + 1].as<T>();
    for (const Index segment : index) {
      if (segment >= first && segment < first + count) {
        T* matrix = matrices + (segment - first) * depth * width;
        hn::Vec<decltype(d)> factors[depth];
        for (Index k = 0; k < depth; ++k) factors[k] = hn::Set(d, a[k]);
        for_each_vector<T>(width, [&](Index at, auto load, auto store) HWY_ATTR {
          const auto row = load(b + at);
          for (Index k = 0; k < depth; ++k) {
            T* target = matrix + k * width + at;
            store(hn::MulAdd(factors[k], row, load(target)), target);
          }
        });
      }
      a += depth;
      b += width;
    }
  }
}

/// make(depth), with the depth as a constant, for the shapes that are faster row by row.
template <class Make>
Kernel for_thin(const Shape& matrices, const Make& make) {
  if (!matrices[1].is_static() || !matrices[2].is_static()) return {};
  const Index depth = matrices[1].value();
  const bool is_narrow = matrices[2].value() <= 32;
  if (depth == 1) return make(std::integral_constant<Index, 1>());
  if (depth == 3) return make(std::integral_constant<Index, 3>());
  if (depth == 4 && is_narrow) return make(std::integral_constant<Index, 4>());
  if (depth == 8 && is_narrow) return make(std::integral_constant<Index, 8>());
  return {};
}

bool is_at_most(const Extent& extent, Index bound) {
  return extent.is_static() && extent.value() <= bound;
}

Kernel find_kernel(const Node& node) {
  return for_floats(node.type.scalar.dtype, [&]<class T>(T) -> Kernel {
    const Shape& shape = node.type.shape;
    if (node.primitive == &op::matmul && shape.rank() == 3 && node.get("transpose_a") == 0 &&
        node.get("transpose_b") != 0 && is_at_most(shape[1], 4)) {
      return stacks_by_transposes<T>;
    }
    if (node.primitive != &op::segment_matmul) return {};
    const Tensor& matrices = node.operands[1];
    if (node.get("transposed") != 0) {
      return is_at_most(shape[1], is_fixed(matrices) ? 4 : 16) ? rows_by_transposes<T> : Kernel();
    }
    return for_thin(matrices.shape(),
                    [](auto depth) -> Kernel { return rows_by_matrices<T, depth()>; });
  });
}

Kernel find_adding_kernel(const Node& node) {
  if (node.primitive != &op::segment_outer) return {};
  return for_floats(node.type.scalar.dtype, [&]<class T>(T) {
    return for_thin(node.type.shape,
                    [](auto depth) -> Kernel { return add_outer_products<T, depth()>; });
  });
}

}  // namespace
}  // namespace deepwell::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace deepwell::cpu {

HWY_EXPORT(find_kernel);
HWY_EXPORT(find_adding_kernel);

Kernel thin_adding_kernel(const Node& node) {
  return HWY_DYNAMIC_DISPATCH(find_adding_kernel)(node);
}

Kernel thin_product_kernel(const Node& node) {
  if (Kernel adding = thin_adding_kernel(node)) return from_zero(std::move(adding), node);
  return HWY_DYNAMIC_DISPATCH(find_kernel)(node);
}

}  // namespace deepwell::cpu
#endif
