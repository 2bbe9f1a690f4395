#include "deepwell/graph/array.h"

#include <fmt/ranges.h>
#include <sys/mman.h>

#include <algorithm>
#include <new>
#include <utility>

#include "deepwell/base/allowance.h"
#include "deepwell/base/error.h"
#include "deepwell/base/sizes.h"

namespace deepwell {
namespace {

constexpr std::int64_t kHugePage = 2 << 20;

std::align_val_t alignment_for(std::int64_t bytes) {
  return static_cast<std::align_val_t>(bytes >= kHugePage ? kHugePage : kCacheLine);
}

}  // namespace

Storage::Storage(std::int64_t capacity) : capacity(capacity) {
  ArrayAccount::charge(capacity);
  const bool is_addressable = std::in_range<std::ptrdiff_t>(capacity);  // WebAssembly has 32 bits.
  data = static_cast<std::byte*>(
      is_addressable ? ::operator new(capacity, alignment_for(capacity), std::nothrow) : nullptr);
  if (data == nullptr) throw Error("out of memory: {} MB more were needed", capacity >> 20);
#ifdef MADV_HUGEPAGE
  // Products stride across many small pages.
  if (capacity >= kHugePage) madvise(data, capacity, MADV_HUGEPAGE);
#endif
}

Storage::~Storage() {
  delete mirror.load();
  ::operator delete(data, alignment_for(capacity));
}

Array::Array(DType dtype, const Dims& dims) {
  reset(dtype, dims);
  std::ranges::fill(bytes(), std::byte{0});
}

std::span<std::byte> Array::bytes_for(Mirror::Use use) const {
  if (!storage_) return {};
  if (Mirror* mirror = storage_->mirror) mirror->before_host_use(use);
  return {storage_->data + offset_, static_cast<std::size_t>(byte_count())};
}

std::vector<double> Array::to_vector() const {
  std::vector<double> values(size());
  convert(read_bytes().data(), dtype_, values.data(), DType::float64, size());
  return values;
}

double Array::item() const {
  check_count(1);
  double value = 0;
  convert(read_bytes().data(), dtype_, &value, DType::float64, 1);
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
  part.is_view_ = true;
  part.offset_ += offset * byte_size(dtype_);
  part.capacity_ = part.byte_count();
  return part;
}

void Array::assign(const Array& values) const {
  if (values.dims_ != dims_) throw Error("expected shape {}, found {}", dims_, values.dims_);
  if (values.dtype_ == dtype_) {
    std::ranges::copy(values.read_bytes(), bytes().data());
  } else {
    convert(values.read_bytes().data(), values.dtype_, bytes().data(), dtype_, size());
  }
}

void Array::reset(DType dtype, const Dims& dims) {
  const std::int64_t needed = Dims{dims.count(), byte_size(dtype)}.count();
  if (needed > capacity_) {
    // An array that grew once will again: the slack keeps a run from reallocating every few steps.
    const std::int64_t capacity = capacity_ == 0 ? needed : needed + needed / 8;
    *this = Array();
    storage_ = std::make_shared<Storage>(capacity);
    capacity_ = capacity;
  }
  dtype_ = dtype;
  dims_ = dims;
  if (!storage_ || is_view_) return;
  bytes_for(Mirror::Use::replace);
  storage_->used = needed;
}

void Array::swap(Array& other) noexcept {
  std::swap(dtype_, other.dtype_);
  std::swap(dims_, other.dims_);
  std::swap(is_view_, other.is_view_);
  std::swap(storage_, other.storage_);
  std::swap(offset_, other.offset_);
  std::swap(capacity_, other.capacity_);
}

void Array::check_dtype(DType asked) const {
  if (asked != dtype_) throw Error("an array of {} was read as {}", dtype_, asked);
}

void Array::check_count(std::int64_t count) const {
  if (count != size()) throw Error("shape {} has {} elements, not {}", dims_, size(), count);
}

bool identical(const Array& a, const Array& b) {
  return a.dtype() == b.dtype() && a.dims() == b.dims() &&
         std::ranges::equal(a.read_bytes(), b.read_bytes());
}

bool overlap(const Array& a, const Array& b) {
  return a.storage() == b.storage() && a.byte_offset() < b.byte_offset() + b.byte_count() &&
         b.byte_offset() < a.byte_offset() + a.byte_count();
}

std::string format_as(const Array& array) {
  constexpr std::int64_t kShown = 6;
  if (array.dims().rank() == 0) return fmt::format("{}", array.item());
  const std::vector<double> shown = array.view({std::min(array.size(), kShown)}).to_vector();
  return fmt::format("[{}{}]", fmt::join(shown, ", "), array.size() > kShown ? ", ..." : "");
}

}  // namespace deepwell
