#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "deepwell/graph/dtype.h"
#include "deepwell/graph/shape.h"

namespace deepwell {

/// Numbers in memory, row-major. An Array is a handle: copies share the numbers, clone() does not.
class Array {
 public:
  /// An empty list.
  Array() = default;
  Array(const Array&) = default;
  // NOLINTNEXTLINE(bugprone-exception-escape): the dims of an empty list are not too many.
  Array(Array&& other) noexcept { swap(other); }
  Array& operator=(Array other) noexcept {
    swap(other);
    return *this;
  }
  ~Array() = default;

  /// Filled with zeros.
  Array(DType dtype, const Dims& dims);

  template <Native T>
  Array(const Dims& dims, const std::vector<T>& values) : Array(dtype_of<T>(), dims) {
    check_count(std::ssize(values));
    std::copy(values.begin(), values.end(), as<T>().begin());
  }

  template <Native T>
  static Array scalar(T value) {
    return Array({}, std::vector<T>{value});
  }

  DType dtype() const { return dtype_; }
  const Dims& dims() const { return dims_; }
  std::int64_t size() const { return dims_.count(); }
  std::span<std::byte> bytes() const;

  /// The elements. Throws unless T is the array's own type.
  template <Native T>
  std::span<T> as() const {
    check_dtype(dtype_of<T>());
    return {reinterpret_cast<T*>(data_.get()), static_cast<std::size_t>(size())};
  }

  std::vector<double> to_vector() const;
  /// The only element.
  double item() const;

  Array clone() const { return converted(dtype_); }
  Array converted(DType dtype) const;
  /// The elements from `offset` on, shared, with other dims.
  Array view(const Dims& dims, std::int64_t offset = 0) const;

  /// Overwrites the elements with those of an array of the same dims, converting them.
  void assign(const Array& values) const;
  /// Changes type and dims, leaving the contents undefined. The memory stays if it is large enough.
  void reset(DType dtype, const Dims& dims);

 private:
  void swap(Array& other) noexcept;
  void check_dtype(DType asked) const;
  void check_count(std::int64_t count) const;

  DType dtype_ = DType::float64;
  Dims dims_{0};
  std::shared_ptr<std::byte> data_;
  std::int64_t capacity_ = 0;  // Bytes.
};

/// Whether dtype, dims and bits are the same.
bool identical(const Array& a, const Array& b);

/// Whether they share any element.
bool overlap(const Array& a, const Array& b);

/// The first few elements.
std::string format_as(const Array& array);

}  // namespace deepwell
