#pragma once

#include <cstdint>

namespace deepwell {

/// The memory that reading a file may still take. Compression, shared values, strides of zero and
/// the widths of layers each let a small file stand for a huge one.
class Allowance {
 public:
  explicit Allowance(std::uintmax_t file_size)
      : bytes_left_(16 * static_cast<double>(file_size) + (64 << 20)) {}

  /// Throws if that is more than is left.
  void spend(std::uint64_t count, std::int64_t bytes_each = 1);

 private:
  double bytes_left_;  // A double, which cannot wrap around.
};

/// While it lives, that allowance pays for each Array that this thread allocates. With null, none
/// does.
class ArrayAccount {
 public:
  explicit ArrayAccount(Allowance* allowance);
  ArrayAccount(const ArrayAccount&) = delete;
  ArrayAccount& operator=(const ArrayAccount&) = delete;
  ~ArrayAccount();

  static void charge(std::uint64_t bytes);

 private:
  Allowance* outer_;
};

}  // namespace deepwell
