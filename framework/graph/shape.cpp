#include "deepwell/graph/shape.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <numeric>
#include <utility>

#include "deepwell/base/error.h"

namespace deepwell {
namespace {

std::int64_t checked_product(std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) throw Error("{} x {} elements are too many", a, b);
  return product;
}

std::int64_t checked_length(std::int64_t length) {
  if (length < 0) throw Error("an axis cannot have length {}", length);
  return length;
}

void check_rank(int rank) {
  if (rank > kMaxRank) throw Error("a tensor has at most {} axes, not {}", kMaxRank, rank);
}

}  // namespace

Extent::Extent(std::int64_t number) : factor_(checked_length(number)) {}

Extent Extent::symbol(std::string name) {
  Extent extent;
  extent.symbols_.push_back(std::move(name));
  return extent;
}

std::int64_t Extent::value(const Bindings& bindings) const {
  std::int64_t product = factor_;
  for (const std::string& symbol : symbols_) {
    const auto binding = bindings.find(symbol);
    if (binding == bindings.end()) throw Error("the extent '{}' has no value here", symbol);
    product = checked_product(product, binding->second);
  }
  return product;
}

Extent Extent::operator*(const Extent& other) const {
  Extent product(checked_product(factor_, other.factor_));
  if (product.factor_ != 0) {
    std::ranges::merge(symbols_, other.symbols_, std::back_inserter(product.symbols_));
  }
  return product;
}

std::optional<Extent> Extent::divided_by(const Extent& divisor) const {
  if (divisor.factor_ == 0 || factor_ % divisor.factor_ != 0) return std::nullopt;
  if (!std::ranges::includes(symbols_, divisor.symbols_)) return std::nullopt;
  Extent quotient(factor_ / divisor.factor_);
  std::ranges::set_difference(symbols_, divisor.symbols_, std::back_inserter(quotient.symbols_));
  return quotient;
}

Extent Extent::substituted(const std::string& symbol, const Extent& replacement) const {
  Extent result(factor_);
  for (const std::string& name : symbols_) {
    result = result * (name == symbol ? replacement : Extent::symbol(name));
  }
  return result;
}

Dims::Dims(std::initializer_list<std::int64_t> lengths) {
  for (const std::int64_t length : lengths) push_back(length);
}

void Dims::push_back(std::int64_t length) {
  check_rank(rank_ + 1);
  lengths_[rank_++] = checked_length(length);
}

std::int64_t Dims::count(int first) const {
  return std::accumulate(begin() + std::min(first, rank_), end(), std::int64_t{1}, checked_product);
}

Shape::Shape(std::vector<Extent> extents) : extents_(std::move(extents)) { check_rank(rank()); }

int Shape::axis(int axis) const {
  if (axis < -rank() || axis >= rank()) throw Error("shape {} has no axis {}", *this, axis);
  return axis < 0 ? axis + rank() : axis;
}

Extent Shape::count() const { return std::accumulate(begin(), end(), Extent(), std::multiplies()); }

Shape Shape::with(int index, Extent extent) const {
  Shape changed = *this;
  changed.extents_[axis(index)] = std::move(extent);
  return changed;
}

Shape Shape::part(int first, int last) const {
  if (first < 0 || first > last || last > rank()) throw Error("shape {} has too few axes", *this);
  return Shape(std::vector(begin() + first, begin() + last));
}

Shape Shape::operator+(const Shape& tail) const {
  std::vector<Extent> joined = extents_;
  joined.insert(joined.end(), tail.begin(), tail.end());
  return Shape(std::move(joined));
}

Dims Shape::dims(const Bindings& bindings) const {
  Dims dims;
  for (const Extent& extent : extents_) dims.push_back(extent.value(bindings));
  return dims;
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  Shape result = a.rank() >= b.rank() ? a : b;
  for (int axis = -std::min(a.rank(), b.rank()); axis < 0; ++axis) {
    if (a[axis] != b[axis] && a[axis] != 1 && b[axis] != 1) {
      throw Error("shapes {} and {} do not broadcast", a, b);
    }
    result = result.with(axis, a[axis] == 1 ? b[axis] : a[axis]);
  }
  return result;
}

std::string format_as(const Extent& extent) {
  std::string text =
      extent.factor() == 1 && !extent.is_static() ? "" : std::to_string(extent.factor());
  for (const std::string& symbol : extent.symbols()) text += (text.empty() ? "" : "*") + symbol;
  return text;
}

std::string format_as(const Dims& dims) { return format_as(Shape(dims)); }

std::string format_as(const Shape& shape) {
  std::string text;
  for (const Extent& extent : shape) text += (text.empty() ? "" : ", ") + format_as(extent);
  return "[" + text + "]";
}

}  // namespace deepwell
