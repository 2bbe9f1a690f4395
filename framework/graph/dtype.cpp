#include "deepwell/graph/dtype.h"

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <type_traits>

namespace deepwell {
namespace {

template <class Action>
auto with_element_type(DType dtype, const Action& action) {
  switch (dtype) {
    case DType::boolean:
      return action(std::type_identity<bool>());
    case DType::int32:
      return action(std::type_identity<std::int32_t>());
    case DType::int64:
      return action(std::type_identity<std::int64_t>());
    case DType::float16:
      return action(std::type_identity<Eigen::half>());
    case DType::bfloat16:
      return action(std::type_identity<Eigen::bfloat16>());
    case DType::float32:
      return action(std::type_identity<float>());
    default:
      return action(std::type_identity<double>());
  }
}

template <class To, class From>
To convert_one(From value) {
  using Limits = std::numeric_limits<To>;
  if constexpr (!Native<From>) {
    return convert_one<To>(static_cast<float>(value));
  } else if constexpr (!Native<To>) {
    return To(static_cast<float>(value));
  } else if constexpr (std::signed_integral<To> && std::floating_point<From>) {
    constexpr auto kBound = -static_cast<From>(Limits::min());  // A power of two, so exact.
    if (std::abs(value) < kBound) return static_cast<To>(value);
    return std::isnan(value) ? 0 : value < 0 ? Limits::min() : Limits::max();
  } else if constexpr (std::signed_integral<To> && sizeof(From) > sizeof(To)) {
    return static_cast<To>(std::clamp<From>(value, Limits::min(), Limits::max()));
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace

std::string_view format_as(DType dtype) {
  constexpr std::array kNames{"bool",     "int32",   "int64",  "float16",
                              "bfloat16", "float32", "float64"};
  return kNames.at(static_cast<std::size_t>(dtype));
}

std::int64_t byte_size(DType dtype) {
  return with_element_type(
      dtype, []<class T>(std::type_identity<T>) -> std::int64_t { return sizeof(T); });
}

std::string format_as(ScalarType type) {
  return (type.weak ? "weak " : "") + std::string(format_as(type.dtype));
}

ScalarType promote(ScalarType a, ScalarType b) {
  if (a.dtype == DType::boolean) return b;
  if (b.dtype == DType::boolean) return a;
  if (a.weak == b.weak) {
    // Neither half type holds the other's values.
    if (is_half(a.dtype) && is_half(b.dtype) && a != b) return {DType::float32, a.weak};
    return {std::max(a.dtype, b.dtype), a.weak};
  }
  const ScalarType strong = a.weak ? b : a;
  const ScalarType weak = a.weak ? a : b;
  // An integer cannot absorb a fraction, and names no floating precision.
  if (is_integer(strong.dtype) && is_floating(weak.dtype)) return {DType::float64, true};
  return strong;
}

void convert(const void* source, DType from, void* target, DType to, std::int64_t count) {
  with_element_type(from, [&]<class From>(std::type_identity<From>) {
    with_element_type(to, [&]<class To>(std::type_identity<To>) {
      std::transform(static_cast<const From*>(source), static_cast<const From*>(source) + count,
                     static_cast<To*>(target), [](From value) { return convert_one<To>(value); });
    });
  });
}

}  // namespace deepwell
