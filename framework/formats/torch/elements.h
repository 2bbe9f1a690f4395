#pragma once

#include <span>
#include <string_view>

#include "deepwell/base/function_ref.h"
#include "deepwell/graph/array.h"

namespace deepwell::torch {

/// A type of number in a file, and the dtype that holds it.
struct ElementType {
  /// By the name of a PyTorch storage class or dtype, or by NumPy's code, such as "f8".
  static const ElementType& named(std::string_view name);

  /// A list of `count` numbers, whose little-endian bytes `fill` provides.
  Array read(std::int64_t count, FunctionRef<void(std::span<std::byte>)> fill) const;

  std::string_view storage_class, torch_name, numpy_code;
  std::int64_t size;  // Bytes in the file.
  DType dtype;
  void (*widen)(std::span<const std::byte> stored, const Array& array);  // Null if the bits fit.
};

/// Where the elements of a tensor lie in a list. Offset and strides count elements.
struct Placement {
  /// Whether the elements follow one another, row-major.
  bool is_contiguous() const;
  /// A view of `list` if they do, and otherwise a copy. Throws if one lies outside it.
  Array select_from(const Array& list) const;

  std::int64_t offset;
  Dims dims, strides;
};

}  // namespace deepwell::torch
