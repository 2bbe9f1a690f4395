#include "deepwell/graph/array.h"

#include <fmt/ranges.h>
#include <sys/mman.h>

#include <algorithm>
#include <functional>
#include <new>
#include <utility>

#include "deepwell/base/error.h"

namespace deepwell {
namespace {

std::shared_ptr<std::byte> allocate(std::int64_t bytes) {
  constexpr std::int64_t kCacheLine = 64;
  constexpr std::int64_t kHugePage = 2 << 20;
  const bool is_large = bytes >= kHugePage;
  const auto alignment = static_cast<std::align_val_t>(is_large ? kHugePage : kCacheLine);
  const bool is_addressable = std::in_range<std::ptrdiff_t>(bytes);  // WebAssembly has 32 bits.
  auto* memory = static_cast<std::byte*>(
      is_addressable ? ::operator new(bytes, alignment, std::nothrow) : nullptr);
  if (memory == nullptr) throw Error("out of memory: {} MB more were needed", bytes >> 20);
#ifdef MADV_HUGEPAGE
  if (is_large) madvise(memory, bytes, MADV_HUGEPAGE);  // Products stride across many small pages.
#endif
  return {memory, [alignment](std::byte* data) { ::operator delete(data, alignment); }};
}

}  // namespace

Array::Array(DType dtype, const Dims& dims) {
  reset(dtype, dims);
  std::ranges::fill(bytes(), std::byte{0});
}

std::span<std::byte> Array::bytes() const {
  return {data_.get(), static_cast<std::size_t>(size() * byte_size(dtype_))};
}

std::vector<double> Array::to_vector() const {
  std::vector<double> values(size());
  convert(data_.get(), dtype_, values.data(), DType::float64, size());
  return values;
}

double Array::item() const {
  check_count(1);
  double value = 0;
  convert(data_.get(), dtype_, &value, DType::float64, 1);
  return value;
}

Array Array::converted(DType dtype) const {
  Array result;
  result.reset(dtype, dims_);
  result.assign(*this);
  return result;
}

Array Array::view(const Dims& dims, std::int64_t offset) const {
  if (offset < 0 || dims.count() > size() - offset) {
    throw Error("an array of shape {} holds no {} at offset {}", dims_, dims, offset);
  }
  Array part = *this;
  part.dims_ = dims;
  part.data_ = {data_, data_.get() + offset * byte_size(dtype_)};
  part.capacity_ = dims.count() * byte_size(dtype_);
  return part;
}

void Array::assign(const Array& values) const {
  if (values.dims_ != dims_) throw Error("expected shape {}, found {}", dims_, values.dims_);
  if (values.dtype_ == dtype_) {
    std::ranges::copy(values.bytes(), data_.get());
  } else {
    convert(values.data_.get(), values.dtype_, data_.get(), dtype_, size());
  }
}

void Array::reset(DType dtype, const Dims& dims) {
  const std::int64_t needed = Dims{dims.count(), byte_size(dtype)}.count();
  if (needed > capacity_) {
    // An array that grew once will again: the slack keeps a run from reallocating every few steps.
    const std::int64_t capacity = capacity_ == 0 ? needed : needed + needed / 8;
    *this = Array();
    data_ = allocate(capacity);
    capacity_ = capacity;
  }
  dtype_ = dtype;
  dims_ = dims;
}

void Array::swap(Array& other) noexcept {
  std::swap(dtype_, other.dtype_);
  std::swap(dims_, other.dims_);
  std::swap(data_, other.data_);
  std::swap(capacity_, other.capacity_);
}

void Array::check_dtype(DType asked) const {
  if (asked != dtype_) throw Error("an array of {} was read as {}", dtype_, asked);
}

void Array::check_count(std::int64_t count) const {
  if (count != size()) throw Error("shape {} has {} elements, not {}", dims_, size(), count);
}

bool identical(const Array& a, const Array& b) {
  return a.dtype() == b.dtype() && a.dims() == b.dims() && std::ranges::equal(a.bytes(), b.bytes());
}

bool overlap(const Array& a, const Array& b) {
  const auto ends_after_start = [](std::span<std::byte> one, std::span<std::byte> other) {
    return std::less()(other.data(), one.data() + one.size());
  };
  return ends_after_start(a.bytes(), b.bytes()) && ends_after_start(b.bytes(), a.bytes());
}

std::string format_as(const Array& array) {
  constexpr std::int64_t kShown = 6;
  if (array.dims().rank() == 0) return fmt::format("{}", array.item());
  const std::vector<double> shown = array.view({std::min(array.size(), kShown)}).to_vector();
  return fmt::format("[{}{}]", fmt::join(shown, ", "), array.size() > kShown ? ", ..." : "");
}

}  // namespace deepwell
