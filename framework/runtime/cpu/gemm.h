#pragma once

#include <cstdint>

namespace deepwell::cpu {

/// A matrix in memory. Strides count elements; a transposed matrix has them swapped.
template <class T>
struct Matrix {
  const T* data;
  std::int64_t row_stride;
  std::int64_t column_stride;

  /// The same, starting from another element.
  Matrix from(std::int64_t row, std::int64_t column) const {
    return {data + row * row_stride + column * column_stride, row_stride, column_stride};
  }
};

/// c (+)= a b, where a is [rows, depth], b is [depth, columns] and c is row-major.
template <class T>
struct Gemm {
  std::int64_t rows, columns, depth;
  Matrix<T> a, b;
  T* c;
  std::int64_t c_stride;
  bool accumulate;
};

/// Runs on the calling thread. Ragged data makes thousands of products with four rows and a few
/// with thousands, so unlike a BLAS call this one costs almost nothing to set up. The bits of an
/// element of c do not depend on which rows and columns are computed with it.
void gemm(const Gemm<float>& product);
void gemm(const Gemm<double>& product);

/// A product is fastest on multiples of these rows and columns, and packs `block` columns at once.
struct GemmGrain {
  std::int64_t rows, columns, block;
};
GemmGrain gemm_grain(std::int64_t element_bytes);

}  // namespace deepwell::cpu
