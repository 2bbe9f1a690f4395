#pragma once

#include <cstdint>

namespace deepwell {

inline constexpr std::int64_t kCacheLine = 64;  // Bytes.

/// How many parts of `size` it takes to cover `count`.
constexpr std::int64_t divide_up(std::int64_t count, std::int64_t size) {
  return (count + size - 1) / size;
}

constexpr std::int64_t round_up(std::int64_t count, std::int64_t size) {
  return divide_up(count, size) * size;
}

}  // namespace deepwell
