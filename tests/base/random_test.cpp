#include "deepwell/base/random.h"

#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <set>

namespace deepwell {
namespace {

TEST_CASE("the generator is SplitMix64") { CHECK(Rng(0).next() == 0xe220a8397b1dcdaf); }

TEST_CASE("normal numbers have mean 0 and variance 1") {
  constexpr int kCount = 100000;
  Rng rng(1);
  double total = 0;
  double squares = 0;
  for (int drawn = 0; drawn < kCount; ++drawn) {
    const double value = rng.normal();
    total += value;
    squares += value * value;
  }
  CHECK(std::abs(total / kCount) < 0.01);
  CHECK(std::abs(squares / kCount - 1) < 0.02);
}

TEST_CASE("no two pairs of seed and stream share their numbers") {
  std::set<std::uint64_t> firsts;
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    for (std::uint64_t stream = 0; stream < 30; ++stream)
      firsts.insert(Rng(seed).fork(stream).next());
  }
  CHECK(firsts.size() == 900);
}

}  // namespace
}  // namespace deepwell
