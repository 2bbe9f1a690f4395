#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "deepwell/graph/dtype.h"
#include "deepwell/graph/shape.h"

namespace deepwell {

/// A second copy of some Storage, which a back end keeps on its device.
class Mirror {
 public:
  enum class Use : std::uint8_t { read, change, replace };

  virtual ~Mirror() = default;
  /// Brings the host's copy up to date, unless all of it is about to be replaced.
  virtual void before_host_use(Use use) = 0;
};

/// The memory that an array shares with its copies and views.
struct Storage {
  explicit Storage(std::int64_t capacity);
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage();

  std::byte* data;
  std::int64_t capacity;  // Bytes.
  std::int64_t used = 0;  // The same.
  /// Set once, and then owned.
  std::atomic<Mirror*> mirror = nullptr;
};

/// Numbers in memory, row-major. An Array is a handle: copies share the numbers, clone() does not.
///
/// What a program leaves on a device comes back when it is asked for here. So ask again after each
/// run, and keep no span from before it.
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
  std::int64_t byte_count() const { return size() * byte_size(dtype_); }
  std::span<std::byte> bytes() const { return bytes_for(Mirror::Use::change); }
  /// The same, and a device's copy stays valid.
  std::span<const std::byte> read_bytes() const { return bytes_for(Mirror::Use::read); }

  /// The elements. Throws unless T is the array's own type.
  template <Native T>
  std::span<T> as() const {
    check_dtype(dtype_of<T>());
    return {reinterpret_cast<T*>(bytes().data()), static_cast<std::size_t>(size())};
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

  /// For back ends: where the elements are. An array that never had any has no storage.
  Storage* storage() const { return storage_.get(); }
  std::int64_t byte_offset() const { return offset_; }
  bool is_view() const { return is_view_; }

 private:
  std::span<std::byte> bytes_for(Mirror::Use use) const;
  void swap(Array& other) noexcept;
  void check_dtype(DType asked) const;
  void check_count(std::int64_t count) const;

  DType dtype_ = DType::float64;
  bool is_view_ = false;
  Dims dims_{0};
  std::shared_ptr<Storage> storage_;
  std::int64_t offset_ = 0;    // Bytes.
  std::int64_t capacity_ = 0;  // Bytes.
};

/// Whether dtype, dims and bits are the same.
bool identical(const Array& a, const Array& b);

/// Whether they share any element.
bool overlap(const Array& a, const Array& b);

/// The first few elements.
std::string format_as(const Array& array);

}  // namespace deepwell
