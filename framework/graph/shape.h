#pragma once

#include <fmt/base.h>

#include <array>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace deepwell {

constexpr int kMaxRank = 8;

/// The value of each symbol, in one run.
using Bindings = std::map<std::string, std::int64_t, std::less<>>;

/// The length of an axis: a number times any symbols, such as 3, atoms or 4*atoms*pieces.
class Extent {
 public:
  Extent(std::int64_t number = 1);
  static Extent symbol(std::string name);

  bool is_static() const { return symbols_.empty(); }
  bool is_symbol() const { return factor_ == 1 && symbols_.size() == 1; }
  std::int64_t factor() const { return factor_; }
  const std::vector<std::string>& symbols() const { return symbols_; }

  /// Throws if the extent has a symbol that is not bound.
  std::int64_t value(const Bindings& bindings = {}) const;

  Extent operator*(const Extent& other) const;
  /// The quotient, if the division is exact whatever the symbols stand for.
  std::optional<Extent> divided_by(const Extent& divisor) const;
  Extent substituted(const std::string& symbol, const Extent& replacement) const;

  bool operator==(const Extent&) const = default;

 private:
  std::int64_t factor_;
  std::vector<std::string> symbols_;  // Sorted.
};

/// The lengths of an array's axes. It lives on the stack, so that a run allocates nothing.
class Dims {
 public:
  Dims() = default;
  Dims(std::initializer_list<std::int64_t> lengths);

  int rank() const { return rank_; }
  std::int64_t operator[](int axis) const { return lengths_[axis]; }
  const std::int64_t* begin() const { return lengths_.data(); }
  const std::int64_t* end() const { return begin() + rank_; }
  void push_back(std::int64_t length);

  /// The number of elements in the axes from `first` on.
  std::int64_t count(int first = 0) const;

  bool operator==(const Dims&) const = default;

 private:
  std::array<std::int64_t, kMaxRank> lengths_{};
  int rank_ = 0;
};

/// The extents of a tensor's axes. Negative axis numbers count from the end.
class Shape {
 public:
  Shape() = default;
  Shape(std::initializer_list<Extent> extents) : Shape(std::vector(extents)) {}
  explicit Shape(std::vector<Extent> extents);
  explicit Shape(const Dims& dims) : extents_(dims.begin(), dims.end()) {}

  int rank() const { return static_cast<int>(extents_.size()); }
  /// The axis as a number in 0 ... rank - 1. Throws if there is no such axis.
  int axis(int axis) const;
  const Extent& operator[](int index) const { return extents_[axis(index)]; }
  auto begin() const { return extents_.begin(); }
  auto end() const { return extents_.end(); }

  Extent count() const;
  Shape with(int index, Extent extent) const;
  /// The axes first ... last - 1.
  Shape part(int first, int last) const;
  Shape operator+(const Shape& tail) const;
  Dims dims(const Bindings& bindings = {}) const;

  bool operator==(const Shape&) const = default;

 private:
  std::vector<Extent> extents_;
};

/// The shape of an element-wise result, by NumPy's rules. A symbol matches only itself or 1.
Shape broadcast_shapes(const Shape& a, const Shape& b);

std::string format_as(const Extent& extent);
std::string format_as(const Dims& dims);
std::string format_as(const Shape& shape);

}  // namespace deepwell

// These are ranges, which fmt would otherwise offer to print in a second way.
template <>
struct fmt::formatter<deepwell::Dims> : fmt::formatter<fmt::string_view> {
  auto format(const deepwell::Dims& dims, fmt::format_context& context) const {
    return formatter<string_view>::format(format_as(dims), context);
  }
};

template <>
struct fmt::formatter<deepwell::Shape> : fmt::formatter<fmt::string_view> {
  auto format(const deepwell::Shape& shape, fmt::format_context& context) const {
    return formatter<string_view>::format(format_as(shape), context);
  }
};
