#include "deepwell/server/payloads.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>

#include "deepwell/base/threads.h"

namespace deepwell::server {
namespace {

constexpr std::int64_t kTile = 1024;
constexpr std::int64_t kTaskSize = 64 * kTile;

/// Some elements of an array, as float64: in place if they are, and otherwise as a copy.
class Tile {
 public:
  Tile(const Array& array, std::int64_t begin, std::int64_t count)
      : place_(array.bytes().data() + begin * byte_size(array.dtype())),
        dtype_(array.dtype()),
        count_(count) {}

  double* data() {
    return dtype_ == DType::float64 ? reinterpret_cast<double*>(place_) : copy_.data();
  }
  double* load() {
    if (dtype_ != DType::float64) convert(place_, dtype_, copy_.data(), DType::float64, count_);
    return data();
  }
  void store() {
    if (dtype_ != DType::float64) convert(copy_.data(), DType::float64, place_, dtype_, count_);
  }

 private:
  std::byte* place_;
  DType dtype_;
  std::int64_t count_;
  std::array<double, kTile> copy_;
};

void for_each_tile(
    std::span<const Array> arrays,
    FunctionRef<void(std::size_t array, std::int64_t begin, std::int64_t count)> action) {
  for (std::size_t index = 0; index < arrays.size(); ++index) {
    parallel_ranges(arrays[index].size(), kTaskSize, [&](std::int64_t begin, std::int64_t end) {
      for (; begin < end; begin += kTile) action(index, begin, std::min(kTile, end - begin));
    });
  }
}

}  // namespace

Layout layout_of(std::span<const Array> arrays, bool narrows) {
  Layout layout;
  layout.reserve(arrays.size());
  for (const Array& array : arrays) {
    const bool is_wide = is_floating(array.dtype()) && !is_half(array.dtype());
    layout.push_back({narrows && is_wide ? DType::bfloat16 : array.dtype(), array.size()});
  }
  return layout;
}

std::int64_t byte_count(const Layout& layout) {
  std::int64_t count = 0;
  for (const auto& [dtype, size] : layout) count += size * byte_size(dtype);
  return count;
}

Arrays allocate(const Layout& layout) {
  Arrays arrays;
  arrays.reserve(layout.size());
  for (const auto& [dtype, size] : layout) arrays.emplace_back(dtype, Dims{size});
  return arrays;
}

std::shared_ptr<Arrays> ArrayPool::take(const Layout& layout) {
  const auto give_back = [shelf = shelf_](Arrays* lent) {
    const std::unique_ptr<Arrays> owned(lent);
    const std::scoped_lock lock(shelf->mutex);
    shelf->spare.push_back(std::move(*owned));
  };
  std::shared_ptr<Arrays> arrays(new Arrays, give_back);
  {
    const std::scoped_lock lock(shelf_->mutex);
    if (!shelf_->spare.empty()) {
      *arrays = std::move(shelf_->spare.back());  // The one most likely to be in the cache.
      shelf_->spare.pop_back();
    }
  }
  arrays->resize(layout.size());
  for (std::size_t index = 0; index < layout.size(); ++index) {
    (*arrays)[index].reset(layout[index].dtype, {layout[index].size});
  }
  return arrays;
}

void copy(std::span<const Array> source, std::span<const Array> target) {
  for (std::size_t index = 0; index < target.size(); ++index) {
    target[index].assign(source[index].view(target[index].dims()));
  }
}

void add(std::span<const Array> a, double factor, std::span<const Array> b,
         std::span<const Array> target) {
  for_each_tile(target, [&](std::size_t index, std::int64_t begin, std::int64_t count) {
    Tile left(a[index], begin, count);
    Tile right(b[index], begin, count);
    Tile result(target[index], begin, count);
    const double* first = left.load();
    std::transform(first, first + count, right.load(), result.data(),
                   [factor](double x, double y) { return x + factor * y; });
    result.store();
  });
}

bool all_finite(std::span<const Array> arrays) {
  // An exponent of all ones carries into the sign bit. Unlike std::isfinite, this vectorises.
  constexpr std::uint64_t kExponentUnit = std::uint64_t{1} << 52;
  constexpr std::uint64_t kExponent = 0x7ff * kExponentUnit;
  std::atomic<bool> finite = true;
  for_each_tile(arrays, [&](std::size_t index, std::int64_t begin, std::int64_t count) {
    Tile tile(arrays[index], begin, count);
    std::uint64_t carries = 0;
    for (const double value : std::span(tile.load(), count)) {
      carries |= (std::bit_cast<std::uint64_t>(value) & kExponent) + kExponentUnit;
    }
    if (carries >> 63 != 0) finite = false;
  });
  return finite;
}

void OrderlessSum::add(Payload term, ArrayPool& pool) {
  waiting_.push_back(std::move(term));
  if (!high_ && waiting_.size() <= 2) return;
  if (!high_) {
    Layout layout = layout_of(*waiting_[0]);
    for (Slot& slot : layout) slot.dtype = DType::float64;
    for (auto* part : {&high_, &low_}) {
      *part = pool.take(layout);
      for (const Array& array : **part) std::ranges::fill(array.as<double>(), 0);
    }
  }
  fold();
}

void OrderlessSum::fold() {
  for_each_tile(*high_, [&](std::size_t index, std::int64_t begin, std::int64_t count) {
    double* high = &(*high_)[index].as<double>()[begin];
    double* low = &(*low_)[index].as<double>()[begin];
    for (const Payload& term : waiting_) {
      Tile tile((*term)[index], begin, count);
      const double* values = tile.load();
      for (std::int64_t at = 0; at < count; ++at) {  // Knuth's two-sum.
        const double sum = high[at] + values[at];
        const double taken = sum - high[at];
        low[at] += (high[at] - (sum - taken)) + (values[at] - taken);
        high[at] = sum;
      }
    }
  });
  waiting_.clear();
}

void OrderlessSum::write(std::span<const Array> target) {
  if (high_) return server::add(*high_, 1, *low_, target);
  if (waiting_.size() == 2) return server::add(*waiting_[0], 1, *waiting_[1], target);
  copy(*waiting_.at(0), target);
}

}  // namespace deepwell::server
