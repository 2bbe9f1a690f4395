// cuBLAS's products, as its manual defines them, with its checks of the leading dimensions.

#include <cublas_v2.h>

#include <algorithm>
#include <cstdint>

#include "streams.h"

// NOLINTBEGIN(readability-identifier-naming): cublas_api.h names them.
struct cublasContext {
  CUstream stream = nullptr;
};

namespace {

/// One of a batch of column-major matrices, as the product sees it.
template <class T>
struct Factor {
  T* data;
  std::int64_t leading, batch_stride;
  bool is_transposed;

  T& at(std::int64_t batch, std::int64_t row, std::int64_t column) const {
    return data[batch * batch_stride +
                (is_transposed ? column + row * leading : row + column * leading)];
  }

  bool is_valid(int count, int rows, int columns) const {
    if (count > 0 && rows > 0 && columns > 0)
      emulator::check_range(data, (&at(count - 1, rows - 1, columns - 1) + 1 - data) * sizeof(T));
    return leading >= std::max(1, is_transposed ? columns : rows);
  }
};

template <class T>
cublasStatus_t multiply(cublasHandle_t handle, int m, int n, int k, T alpha, Factor<const T> a,
                        Factor<const T> b, T beta, Factor<T> c, int count) {
  if (!a.is_valid(count, m, k) || !b.is_valid(count, k, n) || !c.is_valid(count, m, n))
    return CUBLAS_STATUS_INVALID_VALUE;
  const CUresult status = emulator::enqueue(handle->stream, [=] {
    for (std::int64_t at = 0; at < std::int64_t{count} * n * m; ++at) {
      const std::int64_t batch = at / m / n, row = at % m, column = at / m % n;
      T total = 0;
      for (int step = 0; step < k; ++step)
        total += a.at(batch, row, step) * b.at(batch, step, column);
      T& result = c.at(batch, row, column);
      result = alpha * total + (beta == 0 ? 0 : beta * result);
    }
  });
  return status == CUDA_SUCCESS ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}

}  // namespace

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t, void* workspace, std::size_t bytes) {
  emulator::check_range(workspace, bytes);
  return reinterpret_cast<std::uintptr_t>(workspace) % 256 == 0 ? CUBLAS_STATUS_SUCCESS
                                                                : CUBLAS_STATUS_INVALID_VALUE;
}

const char* cublasGetStatusString(cublasStatus_t) { return "the emulator refuses it"; }

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
#define DEFINE_PRODUCTS(single, batched, T)                                                        \
  cublasStatus_t batched(                                                                          \
      cublasHandle_t handle, cublasOperation_t turn_a, cublasOperation_t turn_b, int m, int n,     \
      int k, const T* alpha, const T* a, int lda, long long a_stride, const T* b, int ldb,         \
      long long b_stride, const T* beta, T* c, int ldc, long long c_stride, int count) {           \
    return multiply<T>(handle, m, n, k, *alpha, {a, lda, a_stride, turn_a != CUBLAS_OP_N},         \
                       {b, ldb, b_stride, turn_b != CUBLAS_OP_N}, *beta,                           \
                       {c, ldc, c_stride, false}, count);                                          \
  }                                                                                                \
  cublasStatus_t single(cublasHandle_t handle, cublasOperation_t turn_a, cublasOperation_t turn_b, \
                        int m, int n, int k, const T* alpha, const T* a, int lda, const T* b,      \
                        int ldb, const T* beta, T* c, int ldc) {                                   \
    return batched(handle, turn_a, turn_b, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0,  \
                   1);                                                                             \
  }
DEFINE_PRODUCTS(cublasSgemm, cublasSgemmStridedBatched, float)
DEFINE_PRODUCTS(cublasDgemm, cublasDgemmStridedBatched, double)
// NOLINTEND(bugprone-macro-parentheses)
// NOLINTEND(readability-identifier-naming)
