#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

namespace deepwell {

enum class DType : std::uint8_t { boolean, int32, int64, float16, bfloat16, float32, float64 };

std::string_view format_as(DType dtype);
std::int64_t byte_size(DType dtype);

constexpr bool is_floating(DType dtype) { return dtype >= DType::float16; }
constexpr bool is_integer(DType dtype) { return dtype == DType::int32 || dtype == DType::int64; }
constexpr bool is_half(DType dtype) { return dtype == DType::float16 || dtype == DType::bfloat16; }

/// The C++ types that have a dtype.
template <class T>
concept Native = std::same_as<T, bool> || std::same_as<T, std::int32_t> ||
                 std::same_as<T, std::int64_t> || std::same_as<T, float> || std::same_as<T, double>;

template <Native T>
constexpr DType dtype_of() {
  if (std::same_as<T, bool>) return DType::boolean;
  if (std::integral<T>) return sizeof(T) == 4 ? DType::int32 : DType::int64;
  return sizeof(T) == 4 ? DType::float32 : DType::float64;
}

/// A dtype that may be weak. A weak value, such as a C++ literal, takes the precision of the
/// strong value that it meets: float32 times 0.5 stays float32.
struct ScalarType {
  constexpr ScalarType(DType dtype = DType::float64, bool weak = false)
      : dtype(dtype), weak(weak) {}
  bool operator==(const ScalarType&) const = default;

  DType dtype;
  bool weak;
};

/// "float32" or "weak float64".
std::string format_as(ScalarType type);

/// The type in which two operands meet.
ScalarType promote(ScalarType a, ScalarType b);

/// Converts `count` numbers. Conversion to an integer truncates and saturates, and NaN gives 0.
void convert(const void* source, DType from, void* target, DType to, std::int64_t count);

}  // namespace deepwell
