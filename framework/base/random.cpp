#include "deepwell/base/random.h"

#include <cmath>
#include <numbers>
#include <random>

namespace deepwell {

Rng Rng::fork(std::uint64_t stream) const { return Rng(Rng(Rng(state_).next() + stream).next()); }

std::uint64_t Rng::next() {
  std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

double Rng::uniform() { return static_cast<double>(next() >> 11) * 0x1p-53; }

std::int64_t Rng::below(std::int64_t bound) {
  return static_cast<std::int64_t>(next() % static_cast<std::uint64_t>(bound));
}

double Rng::normal() {
  const double radius = std::sqrt(-2 * std::log(1 - uniform()));
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

std::int64_t fresh_seed() { return std::random_device()(); }

}  // namespace deepwell
