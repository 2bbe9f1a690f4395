#include "deepwell/atoms/elements.h"

#include <numeric>

#include "support/errors.h"

namespace deepwell {
namespace {

TEST_CASE("an atom's orbitals hold its electrons, by Hund's rule and with the known exceptions") {
  for (int number = 1; number <= 118; ++number) {
    const std::vector<int> orbitals = orbital_occupations(number);
    CHECK(atomic_number(element_symbol(number)) == number);
    CHECK(orbitals.size() == 59);
    CHECK(std::reduce(orbitals.begin(), orbitals.end()) == number);
  }
  const auto part = [](std::string_view symbol, int begin, int end) {
    const std::vector<int> orbitals = orbital_occupations(atomic_number(symbol));
    return std::vector(orbitals.begin() + begin, orbitals.begin() + end);
  };
  CHECK(part("O", 0, 6) == std::vector{2, 2, 2, 1, 1, 0});    // 1s² 2s² 2p⁴
  CHECK(part("Fe", 9, 15) == std::vector{2, 1, 1, 1, 1, 2});  // 3d⁶ 4s²
  CHECK(part("Cr", 9, 15) == std::vector{1, 1, 1, 1, 1, 1});  // 3d⁵ 4s¹
  CHECK(part("La", 23, 30) == std::vector(7, 0));             // No 4f yet.
  CHECK_FAILS(atomic_number("OW"), "'OW' is not the symbol of an element");
}

}  // namespace
}  // namespace deepwell
