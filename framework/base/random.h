#pragma once

#include <cstdint>
#include <span>
#include <utility>

namespace deepwell {

/// Random numbers (SplitMix64) that are the same with every standard library, which the
/// distributions of <random> are not.
class Rng {
 public:
  explicit Rng(std::uint64_t seed) : state_(seed) {}

  /// An independent generator, determined by this one's state and `stream`.
  Rng fork(std::uint64_t stream) const;

  std::uint64_t next();
  /// Uniform in [0, 1).
  double uniform();
  double uniform(double low, double high) { return low + (high - low) * uniform(); }
  /// Uniform in 0 ... bound - 1.
  std::int64_t below(std::int64_t bound);
  /// Mean 0, standard deviation 1.
  double normal();

  template <class Item>
  void shuffle(std::span<Item> items) {
    for (auto left = std::ssize(items); left > 1; --left) {
      std::swap(items[left - 1], items[below(left)]);
    }
  }

 private:
  std::uint64_t state_;
};

/// A seed from the operating system, for runs whose input names none.
std::int64_t fresh_seed();

}  // namespace deepwell
