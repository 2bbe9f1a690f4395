// Highway compiles this file once per instruction set, and picks one at run time.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "deepwell/runtime/cpu/gemm.cpp"
#include <hwy/foreach_target.h>  // IWYU pragma: keep

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <algorithm>
#include <memory>

#include "deepwell/runtime/cpu/gemm.h"

HWY_BEFORE_NAMESPACE();
namespace deepwell::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Index = std::int64_t;

// A block of b, kDepth x kColumns, stays in the second-level cache as panels two vectors wide.
// kRows rows of a stay in the first-level cache, and meet one panel after another in registers.
constexpr int kRows = 6;
constexpr Index kDepth = 256;
constexpr Index kColumns = 128;

template <class T>
constexpr Index kLanes = hn::MaxLanes(hn::ScalableTag<T>());
template <class T>
constexpr Index kPanel = 2 * kLanes<T>;

/// The length of a packed panel, in rows. It is odd: panels a multiple of 4 KiB apart would compete
/// for the same few cache lines as they are written.
constexpr Index padded(Index depth) { return depth | 1; }

/// One tile of c. `b` is readable for whole vectors, also past `columns`.
template <class T, int rows, int vectors>
HWY_INLINE void multiply_tile(const Gemm<T>& block, const T* b, Index b_stride, T* c,
                              Index columns) {
  const hn::ScalableTag<T> d;
  using Vector = hn::Vec<decltype(d)>;
  Vector sums[rows][vectors];
  for (auto& row : sums) {
    for (Vector& sum : row) sum = hn::Zero(d);
  }

  for (int row = 0; row < rows; ++row)
    hwy::Prefetch(c + row * block.c_stride + std::min(columns, kPanel<T>) - 1);
  const auto [first_a, row_stride, depth_stride] = block.a;
  const T* a = first_a;
  HWY_UNROLL(4)
  for (Index left = block.depth; left > 0; --left, a += depth_stride, b += b_stride) {
    Vector b_row[vectors];
    for (int vector = 0; vector < vectors; ++vector)
      b_row[vector] = hn::LoadU(d, b + vector * kLanes<T>);
    HWY_UNROLL(6)
    for (int row = 0; row < rows; ++row) {
      const Vector factor = hn::Set(d, a[row * row_stride]);
      for (int vector = 0; vector < vectors; ++vector) {
        sums[row][vector] = hn::MulAdd(factor, b_row[vector], sums[row][vector]);
      }
    }
  }

  const Index c_stride = block.c_stride;
  const bool accumulate = block.accumulate;
  HWY_UNROLL(2)
  for (int vector = 0; vector < vectors; ++vector, c += kLanes<T>, columns -= kLanes<T>) {
    if (columns >= kLanes<T>) {
      HWY_UNROLL(6)
      for (int row = 0; row < rows; ++row) {
        T* target = c + row * c_stride;
        const Vector sum = sums[row][vector];
        hn::StoreU(accumulate ? hn::Add(sum, hn::LoadU(d, target)) : sum, d, target);
      }
    } else {
      HWY_UNROLL(6)
      for (int row = 0; row < rows; ++row) {
        T* target = c + row * c_stride;
        const Vector sum = sums[row][vector];
        hn::StoreN(accumulate ? hn::Add(sum, hn::LoadN(d, target, columns)) : sum, d, target,
                   columns);
      }
    }
  }
}

/// A block of b. Its first `direct` columns are read where they lie, and the others from `packed`.
template <class T>
struct Panels {
  Index direct;
  const T* packed;
};

/// `rows` rows of c, across all panels.
template <class T, int rows>
HWY_NOINLINE void multiply_rows(const Gemm<T>& block, const Panels<T>& panels) {
  for (Index column = 0; column < block.columns; column += kPanel<T>) {
    const bool is_direct = column < panels.direct;
    const T* b = is_direct ? block.b.data + column
                           : panels.packed + (column - panels.direct) * padded(block.depth);
    const Index b_stride = is_direct ? block.b.row_stride : kPanel<T>;
    const Index left = block.columns - column;
    if (left > kLanes<T>) {
      multiply_tile<T, rows, 2>(block, b, b_stride, block.c + column, left);
    } else {
      multiply_tile<T, rows, 1>(block, b, b_stride, block.c + column, left);
    }
  }
}

/// Copies b, [depth, columns], into panels [depth, kPanel], padded with zeros.
template <class T>
void pack_panels(const Matrix<T>& b, Index depth, Index columns, T* HWY_RESTRICT packed) {
  const hn::ScalableTag<T> d;
  const Index length = padded(depth);
  const Index whole = columns / kPanel<T> * kPanel<T>;
  if (whole < columns) std::fill_n(packed + whole * length, depth * kPanel<T>, T{0});

  if (b.column_stride == 1) {
    for (Index row = 0; row < depth; ++row) {
      const T* source = b.data + row * b.row_stride;
      T* target = packed + row * kPanel<T>;
      for (Index column = 0; column < whole; column += kPanel<T>) {
        hn::Store(hn::LoadU(d, source + column), d, target + column * length);
        hn::Store(hn::LoadU(d, source + column + kLanes<T>), d,
                  target + column * length + kLanes<T>);
      }
      for (Index column = whole; column < columns; ++column) {
        target[whole * length + column - whole] = source[column];
      }
    }
    return;
  }

  // b is transposed: turn it over in squares of one 128-bit vector a side.
  const hn::Full128<T> side;
  constexpr Index kSide = 16 / sizeof(T);
  for (Index column = 0; column < columns; column += kSide) {
    const T* source = b.data + column * b.column_stride;
    T* target = packed + column / kPanel<T> * kPanel<T> * length + column % kPanel<T>;
    const Index width = std::min(kSide, columns - column);
    Index row = 0;
    for (; width == kSide && b.row_stride == 1 && row + kSide <= depth; row += kSide) {
      hn::Vec<decltype(side)> square[kSide];
      for (Index at = 0; at < kSide; ++at)
        square[at] = hn::LoadU(side, source + at * b.column_stride + row);
      for (Index round = 1; round < kSide; round *= 2) {
        hn::Vec<decltype(side)> mixed[kSide];
        for (Index at = 0; at < kSide / 2; ++at) {
          mixed[2 * at] = hn::InterleaveLower(side, square[at], square[at + kSide / 2]);
          mixed[2 * at + 1] = hn::InterleaveUpper(side, square[at], square[at + kSide / 2]);
        }
        for (Index at = 0; at < kSide; ++at) square[at] = mixed[at];
      }
      for (Index at = 0; at < kSide; ++at)
        hn::Store(square[at], side, target + (row + at) * kPanel<T>);
    }
    for (; row < depth; ++row) {
      for (Index at = 0; at < width; ++at) {
        target[row * kPanel<T> + at] = source[at * b.column_stride + row * b.row_stride];
      }
    }
  }
}

template <class T>
void multiply_block(const Gemm<T>& block, T* workspace) {
  // Packing pays when a panel is used often. A last, narrow panel is packed for its padding.
  Panels<T> panels{0, workspace};
  if (block.b.column_stride == 1 &&
      (block.rows <= 4 * kRows || block.depth * block.b.row_stride <= 2048)) {
    const bool fills_vectors = block.columns % kLanes<T> == 0;
    panels.direct = fills_vectors ? block.columns : block.columns / kPanel<T> * kPanel<T>;
  }
  if (panels.direct < block.columns) {
    pack_panels(block.b.from(0, panels.direct), block.depth, block.columns - panels.direct,
                workspace);
  }

  // Columns of a transposed a lie far apart, and would evict each other from the cache.
  const bool pack_a = block.a.column_stride > 64 && block.columns > 2 * kPanel<T>;
  T* packed_a = workspace + padded(kDepth) * kColumns;
  Gemm<T> strip = block;
  for (Index row = 0; row < block.rows; row += strip.rows) {
    const Index left = block.rows - row;
    strip.rows = left == 7 || left == 8 ? 4 : std::min<Index>(kRows, left);  // No thin last strip.
    strip.a = block.a.from(row, 0);
    strip.c = block.c + row * block.c_stride;
    if (pack_a && strip.rows == kRows && strip.a.row_stride == 1) {
      for (Index at = 0; at < block.depth; ++at) {
        hwy::CopyBytes<kRows * sizeof(T)>(strip.a.from(0, at).data, packed_a + at * kRows);
      }
      strip.a = {packed_a, 1, kRows};
    }
    constexpr void (*kByRows[])(const Gemm<T>&, const Panels<T>&) = {
        multiply_rows<T, 1>, multiply_rows<T, 2>, multiply_rows<T, 3>,
        multiply_rows<T, 4>, multiply_rows<T, 5>, multiply_rows<T, 6>};
    kByRows[strip.rows - 1](strip, panels);
  }
}

template <class T>
void multiply(const Gemm<T>& product) {
  struct alignas(64) Workspace {
    T numbers[padded(kDepth) * (kColumns + kRows)];
  };
  thread_local const auto workspace = std::make_unique<Workspace>();
  for (Index column = 0; column < product.columns; column += kColumns) {
    // A product of no depth still has to write its zeros.
    for (Index done = 0; done < product.depth || done == 0; done += kDepth) {
      multiply_block<T>({.rows = product.rows,
                         .columns = std::min(kColumns, product.columns - column),
                         .depth = std::min(kDepth, product.depth - done),
                         .a = product.a.from(0, done),
                         .b = product.b.from(done, column),
                         .c = product.c + column,
                         .c_stride = product.c_stride,
                         .accumulate = product.accumulate || done > 0},
                        workspace->numbers);
    }
  }
}

void gemm_float(const Gemm<float>& product) { multiply(product); }
void gemm_double(const Gemm<double>& product) { multiply(product); }

}  // namespace
}  // namespace deepwell::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace deepwell::cpu {

HWY_EXPORT(gemm_float);
HWY_EXPORT(gemm_double);

void gemm(const Gemm<float>& product) { HWY_DYNAMIC_DISPATCH(gemm_float)(product); }
void gemm(const Gemm<double>& product) { HWY_DYNAMIC_DISPATCH(gemm_double)(product); }

}  // namespace deepwell::cpu
#endif
