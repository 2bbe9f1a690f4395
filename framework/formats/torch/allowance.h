#pragma once

#include <cstdint>

#include "deepwell/base/error.h"
#include "deepwell/graph/shape.h"

namespace deepwell::torch {

/// What one entry of a list or dict is taken to cost.
constexpr std::uint64_t kBytesPerValue = 64;

/// The memory that reading a file may still take. Compression, shared values and strides of zero
/// each let a small file stand for a huge one.
class Allowance {
 public:
  explicit Allowance(std::uintmax_t file_size)
      : bytes_left_(16 * static_cast<double>(file_size) + (64 << 20)) {}

  void spend(std::uint64_t count, std::int64_t bytes_each = 1) {
    bytes_left_ -= static_cast<double>(count) * static_cast<double>(bytes_each);
    if (bytes_left_ < 0) throw Error("it expands to far more data than a file of its size holds");
  }

  /// Pays for an array as nested lists.
  void spend_on_lists(const Dims& dims) {
    Dims outer;
    for (const std::int64_t length : dims) {
      outer.push_back(length);
      spend(outer.count(), kBytesPerValue);
    }
  }

 private:
  double bytes_left_;  // A double, which cannot wrap around.
};

}  // namespace deepwell::torch
