#include <catch2/catch_test_macros.hpp>

#include "fuzz/target.h"

namespace deepwell::fuzz {
namespace {

// From seeds that are refused, the search would never get past the parser's first checks.
TEST_CASE("each parser accepts its seeds") {
  for (const Target& target : targets()) {
    const Inputs seeds = target.seeds();
    CHECK_FALSE(seeds.empty());
    for (std::size_t index = 0; index < seeds.size(); ++index) {
      CAPTURE(target.name, index);
      CHECK_NOTHROW(target.read(seeds[index]));
    }
  }
}

}  // namespace
}  // namespace deepwell::fuzz
