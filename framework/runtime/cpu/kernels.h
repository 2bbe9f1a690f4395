#pragma once

#include <functional>
#include <span>

#include "deepwell/runtime/backend.h"

namespace deepwell::cpu {

/// The memory of a tensor, or of some consecutive rows of it. A scalar counts as one row.
struct View {
  std::byte* data;
  std::int64_t rows;
  std::int64_t row_size;       // Elements.
  const Dims* whole;           // The dims of the whole tensor.
  std::int64_t first_row = 0;  // Within it. Only an adding kernel's result has to tell.

  std::int64_t size() const { return rows * row_size; }
  int rank() const { return whole->rank(); }
  std::int64_t dim(int axis) const { return axis == 0 ? rows : (*whole)[axis]; }
  /// The elements between neighbours along an axis.
  std::int64_t stride(int axis) const { return whole->count(axis + 1); }

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data);
  }
};

using Operands = std::span<const View>;

/// Computes a node. It cannot tell a tile from a whole tensor, so one kernel serves both.
using Kernel = std::function<void(Operands operands, const View& result)>;

/// The node must outlive its kernel. Throws if the CPU has none for it.
Kernel make_kernel(const Node& node);

/// For a sum over rows (row_form.h). The kernel adds the terms of the operands' rows to its result.
/// With an index, the result may be only some rows of the sum, and terms for others are left out.
Kernel make_adding_kernel(const Node& node);

/// The whole sum, for an adding kernel with an index. Each thread owns some rows of the result and
/// scans all of the index, which keeps the order of additions.
Kernel from_zero(Kernel adding, const Node& node);

// One family of primitives each. They return nothing for the others.
Kernel elementwise_kernel(const Node& node);
Kernel layout_kernel(const Node& node);
Kernel orthonormal_kernel(const Node& node);
Kernel pair_kernel(const Node& node);
Kernel product_kernel(const Node& node);
Kernel special_kernel(const Node& node);
Kernel sum_kernel(const Node& node);
Kernel thin_product_kernel(const Node& node);
Kernel product_adding_kernel(const Node& node);
Kernel sum_adding_kernel(const Node& node);
Kernel thin_adding_kernel(const Node& node);

/// total += terms
void add_elements(DType dtype, const std::byte* terms, std::byte* total, std::int64_t count);

/// make(T()) for the C++ type of a floating-point dtype.
template <class Make>
Kernel for_floats(DType dtype, const Make& make) {
  if (dtype == DType::float32) return make(float());
  if (dtype == DType::float64) return make(double());
  return {};
}

template <class Make>
Kernel for_numbers(DType dtype, const Make& make) {
  if (dtype == DType::int32) return make(std::int32_t());
  if (dtype == DType::int64) return make(std::int64_t());
  return for_floats(dtype, make);
}

/// make(T()) for an unsigned integer of the dtype's size: enough to move elements.
template <class Make>
Kernel for_bits(DType dtype, const Make& make) {
  const std::int64_t bytes = byte_size(dtype);
  if (bytes == 1) return make(std::uint8_t());
  if (bytes == 2) return make(std::uint16_t());
  if (bytes == 4) return make(std::uint32_t());
  return make(std::uint64_t());
}

/// The least and the greatest entry of an index that has some. Throws unless all are below `bound`.
std::pair<std::int64_t, std::int64_t> index_range(std::span<const std::int32_t> index,
                                                  std::int64_t bound);

/// The entries of an index, once all are known to be below `bound`.
std::span<const std::int32_t> checked_index(const View& index, std::int64_t bound);

}  // namespace deepwell::cpu
