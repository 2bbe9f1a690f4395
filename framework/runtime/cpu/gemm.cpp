// Highway compiles this file once per instruction set, and picks one at run time.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "deepwell/runtime/cpu/gemm.cpp"
#include <hwy/foreach_target.h>  // IWYU pragma: keep

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <utility>

#include "deepwell/runtime/cpu/gemm.h"
#include "deepwell/runtime/cpu/transposition-inl.h"

HWY_BEFORE_NAMESPACE();
namespace deepwell::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Index = std::int64_t;

// A block of b, kDepth x kColumns, stays in the second-level cache as panels a few vectors wide.
// kRows rows of a stay in the first-level cache, and meet one panel after another in registers.
constexpr bool kHasManyRegisters = HWY_MAX_BYTES >= 64 || HWY_ARCH_ARM_A64;
constexpr int kRows = kHasManyRegisters ? 8 : 6;
constexpr int kVectors = kHasManyRegisters ? 3 : 2;
constexpr Index kDepth = 256;
constexpr Index kColumns = kHasManyRegisters ? 240 : 128;

template <class T>
constexpr Index kLanes = hn::MaxLanes(hn::ScalableTag<T>());
template <class T>
constexpr Index kPanel = kVectors * kLanes<T>;

/// The length of a packed panel, in rows. It is odd: panels a multiple of 4 KiB apart would compete
/// for the same few cache lines as they are written.
constexpr Index padded(Index depth) { return depth | 1; }

/// Memory that is likely to be the next b, and is fetched a little at each step of the arithmetic.
struct Lookahead {
  std::uintptr_t address;
  Index step;  // Bytes.
};

/// One tile of c. `b` is readable for whole vectors, also past `columns`.
template <class T, int rows, int vectors>
HWY_INLINE void multiply_tile(const Gemm<T>& block, const T* b, Index b_stride, T* c, Index columns,
                              Lookahead& lookahead) {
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
  auto [ahead, step] = lookahead;
  HWY_UNROLL(2)
  for (Index left = block.depth; left > 0; --left, a += depth_stride, b += b_stride) {
    __builtin_prefetch(std::bit_cast<const void*>(ahead += step), 0, 2);  // To the second level.
    Vector b_row[vectors];
    for (int vector = 0; vector < vectors; ++vector)
      b_row[vector] = hn::LoadU(d, b + vector * kLanes<T>);
    HWY_UNROLL(8)
    for (int row = 0; row < rows; ++row) {
      const Vector factor = hn::Set(d, a[row * row_stride]);
      for (int vector = 0; vector < vectors; ++vector) {
        sums[row][vector] = hn::MulAdd(factor, b_row[vector], sums[row][vector]);
      }
    }
  }

  lookahead.address = ahead;

  const Index c_stride = block.c_stride;
  const bool accumulate = block.accumulate;
  HWY_UNROLL(3)
  for (int vector = 0; vector < vectors; ++vector, c += kLanes<T>, columns -= kLanes<T>) {
    if (columns >= kLanes<T>) {
      HWY_UNROLL(8)
      for (int row = 0; row < rows; ++row) {
        T* target = c + row * c_stride;
        const Vector sum = sums[row][vector];
        hn::StoreU(accumulate ? hn::Add(sum, hn::LoadU(d, target)) : sum, d, target);
      }
    } else {
      HWY_UNROLL(8)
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
HWY_NOINLINE void multiply_rows(const Gemm<T>& block, const Panels<T>& panels,
                                Lookahead& lookahead) {
  for (Index column = 0; column < block.columns; column += kPanel<T>) {
    const bool is_direct = column < panels.direct;
    const T* b = is_direct ? block.b.data + column
                           : panels.packed + (column - panels.direct) * padded(block.depth);
    const Index b_stride = is_direct ? block.b.row_stride : kPanel<T>;
    const Index left = block.columns - column;
    if (left > 2 * kLanes<T>) {
      multiply_tile<T, rows, kVectors>(block, b, b_stride, block.c + column, left, lookahead);
    } else if (left > kLanes<T>) {
      multiply_tile<T, rows, 2>(block, b, b_stride, block.c + column, left, lookahead);
    } else {
      multiply_tile<T, rows, 1>(block, b, b_stride, block.c + column, left, lookahead);
    }
  }
}

/// Where a vector's worth of columns starts in the packed panels.
template <class T>
HWY_INLINE T* packed_column(T* packed, Index depth, Index column) {
  return packed + column / kPanel<T> * kPanel<T> * padded(depth) + column % kPanel<T>;
}

/// Copies b, [depth, columns], into panels [depth, kPanel], padded with zeros to whole vectors.
template <class T>
void pack_panels(const Matrix<T>& b, Index depth, Index columns, T* HWY_RESTRICT packed) {
  const hn::ScalableTag<T> d;
  const Index whole = columns / kPanel<T> * kPanel<T>;
  for (Index row = 0; row < depth; ++row) {
    const T* source = b.data + row * b.row_stride;
    T* target = packed + row * kPanel<T>;
    for (Index column = 0; column < whole;
         column += kPanel<T>, target += kPanel<T> * padded(depth)) {
      for (Index at = 0; at < kPanel<T>; at += kLanes<T>)
        hn::Store(hn::LoadU(d, source + column + at), d, target + at);
    }
    for (Index column = whole; column < columns; column += kLanes<T>, target += kLanes<T>) {
      hn::Store(hn::LoadN(d, source + column, columns - column), d, target);
    }
  }
}

/// Turns over a square of one vector a side, of which `height` rows and `width` columns exist.
template <class T>
HWY_INLINE void pack_square(const T* source, Index stride, Index height, Index width, T* target) {
  const hn::ScalableTag<T> d;
  constexpr Index kSide = kLanes<T>;
  hn::Vec<decltype(d)> square[kSide];
  HWY_UNROLL(16)
  for (Index at = 0; at < kSide; ++at) {
    square[at] = at >= width       ? hn::Zero(d)
                 : height >= kSide ? hn::LoadU(d, source + at * stride)
                                   : hn::LoadN(d, source + at * stride, height);
  }
  transpose_square(d, square);
  HWY_UNROLL(16)
  for (Index at = 0; at < kSide; ++at) {
    if (at < height) hn::Store(square[at], d, target + at * kPanel<T>);
  }
}

/// The same as pack_panels, for a transposed b.
template <class T>
void pack_transposed(const Matrix<T>& b, Index depth, Index columns, T* HWY_RESTRICT packed) {
  constexpr Index kSide = kLanes<T>;
  for (Index column = 0; column < columns; column += kSide) {
    const T* source = b.data + column * b.column_stride;
    T* target = packed_column(packed, depth, column);
    Index row = 0;
    for (; column + kSide <= columns && row + kSide <= depth; row += kSide)
      pack_square(source + row, b.column_stride, kSide, kSide, target + row * kPanel<T>);
    for (; row < depth; row += kSide) {
      pack_square(source + row, b.column_stride, depth - row, columns - column,
                  target + row * kPanel<T>);
    }
  }
}

/// [rows - 1]
template <class T, int... fewer>
constexpr auto strip_kernels(std::integer_sequence<int, fewer...> /*counts*/) {
  return std::array{multiply_rows<T, fewer + 1>...};
}

/// Blocks of a matrix, and matrices of a stack, tend to be used in the order in which they lie.
template <class T>
Lookahead after(const Gemm<T>& block) {
  const Index size = block.depth * block.columns;
  const bool is_dense = block.b.column_stride == 1 ? block.b.row_stride == block.columns
                                                   : block.b.column_stride == block.depth;
  const Index strips = (block.rows + kRows - 1) / kRows;
  const auto start = std::bit_cast<std::uintptr_t>(block.b.data);
  if (!is_dense || strips == 0) return {start, 0};
  constexpr Index kPanelBytes = kPanel<T> * sizeof(T);
  return {start + static_cast<std::uintptr_t>(size) * sizeof(T),
          std::min<Index>(64, (kPanelBytes + strips - 1) / strips)};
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
    (block.b.column_stride == 1 ? pack_panels<T>
                                : pack_transposed<T>)(block.b.from(0, panels.direct), block.depth,
                                                      block.columns - panels.direct, workspace);
  }

  // Columns of a transposed a lie far apart, and would evict each other from the cache.
  const bool pack_a = block.a.column_stride > 64 && block.columns > 2 * kPanel<T>;
  T* packed_a = workspace + padded(kDepth) * kColumns;
  Lookahead lookahead = after(block);
  Gemm<T> strip = block;
  for (Index row = 0; row < block.rows; row += strip.rows) {
    const Index left = block.rows - row;
    const bool leaves_few = left > kRows && left <= kRows + 2;  // No thin last strip.
    strip.rows = leaves_few ? left / 2 : std::min<Index>(kRows, left);
    strip.a = block.a.from(row, 0);
    strip.c = block.c + row * block.c_stride;
    if (pack_a && strip.rows == kRows && strip.a.row_stride == 1) {
      for (Index at = 0; at < block.depth; ++at) {
        hwy::CopyBytes<kRows * sizeof(T)>(strip.a.from(0, at).data, packed_a + at * kRows);
      }
      strip.a = {packed_a, 1, kRows};
    }
    static constexpr auto kByRows = strip_kernels<T>(std::make_integer_sequence<int, kRows>());
    kByRows[strip.rows - 1](strip, panels, lookahead);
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

GemmGrain grain_of(Index element_bytes) {
  return {kRows, element_bytes == 4 ? kPanel<float> : kPanel<double>, kColumns};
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
HWY_EXPORT(grain_of);

void gemm(const Gemm<float>& product) { HWY_DYNAMIC_DISPATCH(gemm_float)(product); }
void gemm(const Gemm<double>& product) { HWY_DYNAMIC_DISPATCH(gemm_double)(product); }

GemmGrain gemm_grain(std::int64_t element_bytes) {
  return HWY_DYNAMIC_DISPATCH(grain_of)(element_bytes);
}

}  // namespace deepwell::cpu
#endif
