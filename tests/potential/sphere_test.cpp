#include "deepwell/potential/descriptor/dpa4/sphere.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <numeric>

#include "deepwell/graph/ops.h"
#include "deepwell/potential/descriptor/dpa4/grid.h"
#include "deepwell/potential/descriptor/dpa4/wigner.h"
#include "deepwell/runtime/program.h"
#include "support/numbers.h"

namespace deepwell::dpa4 {
namespace {

using testing::max_difference;

constexpr Vector3 kPoint{0.36, -0.48, 0.8};

double dot(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

TEST_CASE("the harmonics of degrees 1 and 2 are the usual polynomials") {
  const auto [x, y, z] = kPoint;
  const double root = std::sqrt(3);
  CHECK(max_difference(harmonics(1, kPoint), std::vector{y, z, x}) < 1e-15);
  CHECK(max_difference(harmonics(2, kPoint),
                       std::vector{root * x * y, root * y * z, 1.5 * z * z - 0.5, root * x * z,
                                   root / 2 * (x * x - y * y)}) < 1e-15);
}

TEST_CASE("a quadrature of the sphere is exact up to its degree") {
  const std::int64_t degree = GENERATE(0, 1, 6, 9, 30);
  for (std::int64_t power = 0; power <= degree; ++power) {
    double mean = 0;
    for (const auto& [point, weight] : sphere_quadrature(degree)) {
      mean += weight * std::pow(dot(point, kPoint), power);
    }
    CHECK(std::abs(mean - (power % 2 == 0 ? 1 / static_cast<double>(power + 1) : 0)) < 1e-14);
  }
}

TEST_CASE("Wigner rows give the harmonics of a point as its frame sees it") {
  constexpr std::int64_t kDegree = 7;
  const Vector3 z = GENERATE(Vector3{0, 0, 1}, Vector3{0, 0, -1}, Vector3{-1, 0, 0},
                             Vector3{2 / 7., 3 / 7., -6 / 7.});
  const Axes axes = Axes::around(constant(Array({1, 3}, std::vector(z.begin(), z.end()))))
                        .rolled(constant(Array({1, 1}, std::vector{0.7})));
  const WignerRows rows(axes, kDegree, kDegree);
  Tensors outputs{axes.x, axes.y};
  for (std::int64_t m = -kDegree; m <= kDegree; ++m) outputs.push_back(rows(kDegree, m));
  std::vector<double> found;
  for (const Array& row : Program(outputs).run()) {
    found.push_back(row.size() == 3 ? dot(row.to_vector(), kPoint)
                                    : dot(row.to_vector(), harmonics(kDegree, kPoint)));
  }
  CHECK(max_difference(std::span(found).subspan(2),
                       harmonics(kDegree, {found[0], found[1], dot(z, kPoint)})) < 1e-13);
}

TEST_CASE("a product on the sphere is that of the functions") {
  Rng rng(1);
  const auto linear_function = [&] {
    return Features{constant(testing::random_array(rng, {1, 1, 1})),
                    constant(testing::random_array(rng, {1, 3, 1})),
                    zeros({1, 5, 1}, DType::float64)};
  };
  const auto value = [](const Features& function) {
    double total = 0;
    for (std::int64_t l = 0; l <= top_degree(function); ++l) {
      total += dot(evaluate(function[l]).to_vector(), harmonics(l, kPoint));
    }
    return total;
  };
  const Features left = linear_function();
  const Features right = linear_function();
  const Grid grid(2, std::nullopt);
  const Features product = grid.product(left, right, 2);
  CHECK(std::abs(value(product) * std::sqrt(3) - value(left) * value(right)) < 1e-14);
  CHECK(std::abs(value(grid.product(left, right, 0)) - value(up_to(product, 0))) < 1e-14);
}

}  // namespace
}  // namespace deepwell::dpa4
