#include <algorithm>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <functional>
#include <limits>

#include "deepwell/base/threads.h"
#include "deepwell/graph/ops.h"
#include "deepwell/graph/orthonormal.h"
#include "deepwell/graph/tables.h"
#include "deepwell/runtime/program.h"
#include "support/errors.h"
#include "support/instruction_sets.h"
#include "support/numbers.h"

namespace deepwell {
namespace {

using testing::max_difference;
using testing::random_array;
using testing::random_index;

/// Runs the checks in both precisions, with each instruction set.
void on_each_target(const std::function<void(DType, double epsilon)>& checks) {
  testing::on_each_instruction_set([&] {
    checks(DType::float64, std::numeric_limits<double>::epsilon());
    checks(DType::float32, std::numeric_limits<float>::epsilon());
  });
}

/// The array that has entry(i, j, k) at each position.
Array tabled(const Dims& dims,
             const std::function<double(std::int64_t, std::int64_t, std::int64_t)>& entry) {
  std::vector<double> values;
  values.reserve(dims.count());
  for (std::int64_t at = 0; at < dims.count(); ++at) {
    values.push_back(entry(at / dims.count(1), at / dims[2] % dims[1], at % dims[2]));
  }
  return {dims, values};
}

double element(const Array& array, std::int64_t i, std::int64_t j, std::int64_t k) {
  return array.as<double>()[(i * array.dims()[1] + j) * array.dims()[2] + k];
}

TEST_CASE("functions agree with the standard library, at the edges of their domains too") {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  std::vector<double> points{0,    -0.0, 1e-40, 1e-310, 88.5,      -100,       709,         800,
                             -800, 1e6,  -1e12, 1e300,  kInfinity, -kInfinity, std::nan("")};
  Rng rng(1);
  for (int drawn = 0; drawn < 1000; ++drawn) points.push_back(rng.normal() * 5);
  const std::vector<std::pair<Tensor (*)(const Tensor&), double (*)(double)>> functions{
      {exp, std::exp}, {log, std::log}, {sqrt, std::sqrt},   {tanh, std::tanh},
      {sin, std::sin}, {cos, std::cos}, {floor, std::floor}, {abs, std::fabs}};

  on_each_target([&](DType dtype, double epsilon) {
    const Array x = Array({std::ssize(points)}, points).converted(dtype);
    const std::vector<double> rounded = x.to_vector();
    for (const auto& [ours, exact] : functions) {
      const Tensor y = ours(constant(x));
      const std::vector<double> found = evaluate(y).to_vector();
      for (std::size_t at = 0; at < found.size(); ++at) {
        const double expected = Array::scalar(exact(rounded[at])).converted(dtype).item();
        const bool agrees =
            found[at] == expected || (std::isnan(found[at]) && std::isnan(expected)) ||
            std::abs(found[at] - expected) <= 8 * epsilon * std::max(std::abs(expected), 1e-2);
        if (!agrees)
          FAIL(y << " at " << rounded[at] << " is " << found[at] << ", not " << expected);
      }
      CHECK(found.size() == points.size());
    }
  });
}

TEST_CASE("matmul agrees with the sum that defines it, at every awkward size") {
  Rng rng(2);
  const std::vector<std::int64_t> sizes{0, 1, 2, 3, 5, 7, 8, 13, 16, 17, 33, 70, 130, 260};
  const auto size = [&] { return sizes[rng.below(std::ssize(sizes))]; };
  on_each_target([&](DType dtype, double epsilon) {
    for (int round = 0; round < 60; ++round) {
      const std::int64_t rows = size(), depth = size(), columns = size(), count = 1 + rng.below(2);
      const Transposed transposed{rng.below(2) == 1, rng.below(2) == 1};
      const Array a =
          random_array(rng, transposed.a ? Dims{count, depth, rows} : Dims{count, rows, depth});
      const Array b = random_array(
          rng, transposed.b ? Dims{count, columns, depth} : Dims{count, depth, columns});
      const std::span<const double> left = a.as<double>();
      const std::span<const double> right = b.as<double>();
      const Array expected = tabled({count, rows, columns}, [&](auto n, auto i, auto j) {
        double total = 0;
        for (std::int64_t k = 0; k < depth; ++k) {
          total += left[n * rows * depth + (transposed.a ? k * rows + i : i * depth + k)] *
                   right[n * columns * depth + (transposed.b ? j * depth + k : k * columns + j)];
        }
        return total;
      });
      CAPTURE(rows, depth, columns, transposed.a, transposed.b);
      const Tensor product =
          matmul(constant(a.converted(dtype)), constant(b.converted(dtype)), transposed);
      CHECK(max_difference(evaluate(product), expected) <=
            4 * epsilon * static_cast<double>(depth));
    }
  });
}

TEST_CASE("segment products equal their gathered forms, for sorted and unsorted indices") {
  Rng rng(3);
  on_each_target([&](DType dtype, double epsilon) {
    for (int round = 0; round < 40; ++round) {
      // The later rounds are thin enough to go row by row.
      const std::int64_t rows = rng.below(150), segments = 1 + rng.below(9);
      const std::int64_t m = round < 20 ? 1 + rng.below(40) : 1 + round % 9;
      const std::int64_t n = 1 + rng.below(round < 20 ? 150 : 33);
      const Array entries = random_index(rng, rows, segments);
      if (round % 2 == 0) std::ranges::sort(entries.as<std::int32_t>());
      const Tensor index = constant(entries);
      const auto random = [&](const Dims& dims) {
        return constant(random_array(rng, dims).converted(dtype));
      };
      const Tensor a = random({rows, m});
      const Tensor b = random({rows, n});
      const Tensor matrices = random({segments, m, n});
      const Tensor b_rows = reshape(b, {rows, 1, n});
      const std::vector<Array> results =
          Program({segment_matmul(a, matrices, index), sum(column(a) * gather(matrices, index), 1),
                   segment_matmul(b, matrices, index, true),
                   sum(b_rows * gather(matrices, index), 2), segment_outer(a, b, index, segments),
                   scatter_add(column(a) * b_rows, index, segments)})
              .run();
      for (std::size_t pair = 0; pair < results.size(); pair += 2) {
        CHECK(max_difference(results[pair], results[pair + 1]) <= 300 * epsilon);
      }
    }
  });
}

TEST_CASE("arithmetic and select repeat a number, a row or a column as broadcasting does") {
  Rng rng(7);
  on_each_target([&](DType dtype, double /*epsilon*/) {
    for (const Dims& dims : {Dims{}, Dims{19}, Dims{1, 1, 19}, Dims{19, 3, 1}, Dims{19, 1, 19}}) {
      const Tensor whole = constant(random_array(rng, {19, 3, 19}).converted(dtype));
      const Tensor part = constant(random_array(rng, dims).converted(dtype));
      const auto combined = [&](const Tensor& x) {
        return evaluate((x - whole) / x + whole * x + select(whole < 0, x, whole) -
                        select(whole < 0.5, whole, x));
      };
      CHECK(
          identical(combined(part), combined(constant(evaluate(broadcast(part, whole.shape()))))));
    }
  });
}

TEST_CASE("orthonormal rows span the given ones in order, also where those depend on each other") {
  Rng rng(8);
  const Array given = random_array(rng, {2, 4, 6});
  given.view({6}, 30).assign(given.view({6}, 24));
  const Tensor basis = orthonormal_rows(constant(given));
  const Array identity = tabled({2, 4, 4}, [](auto, auto j, auto k) { return j == k; });
  CHECK(max_difference(evaluate(matmul(basis, basis, {.b = true})), identity) < 1e-14);
  const Tensor lower = constant(tabled({2, 4, 4}, [](auto, auto j, auto k) { return k <= j; }));
  const Tensor shares = matmul(constant(given), basis, {.b = true}) * lower;
  CHECK(max_difference(evaluate(matmul(shares, basis)), given) < 1e-14);
}

TEST_CASE("elements move to the right places, in every dtype") {
  const DType dtype = GENERATE(DType::boolean, DType::int32, DType::int64, DType::float16,
                               DType::bfloat16, DType::float32, DType::float64);
  const std::int64_t last = GENERATE(3, 11);
  Rng rng(4);
  const Array x = random_array(rng, {700, 4, last}, -2, 2)
                      .converted(DType::int32)
                      .converted(dtype)
                      .converted(DType::float64);
  const Tensor tensor = constant(x.converted(dtype));
  const Array index = random_index(rng, 900, 700);
  const auto check =
      [&](const Tensor& moved,
          const std::function<double(std::int64_t, std::int64_t, std::int64_t)>& entry) {
        INFO(moved);
        const Array found = evaluate(moved);
        CHECK(identical(found, tabled(found.dims(), entry).converted(dtype)));
      };
  check(transpose(tensor, {0, 2, 1}), [&](auto i, auto j, auto k) { return element(x, i, k, j); });
  check(transpose(tensor, {2, 0, 1}), [&](auto i, auto j, auto k) { return element(x, j, k, i); });
  check(slice(tensor, 0, 5, 600), [&](auto i, auto j, auto k) { return element(x, i + 5, j, k); });
  check(slice(tensor, 2, 1, 3), [&](auto i, auto j, auto k) { return element(x, i, j, k + 1); });
  check(broadcast(slice(tensor, 1, 2, 3), {700, 5, last}),
        [&](auto i, auto, auto k) { return element(x, i, 2, k); });
  check(concatenate({tensor, tensor}, 1),
        [&](auto i, auto j, auto k) { return element(x, i, j % 4, k); });
  check(pad(tensor, 0, 2, 0),
        [&](auto i, auto j, auto k) { return i < 2 ? 0 : element(x, i - 2, j, k); });
  check(gather(tensor, constant(index)),
        [&](auto i, auto j, auto k) { return element(x, index.as<std::int32_t>()[i], j, k); });
}

TEST_CASE("sums, maxima and the Chebyshev basis agree with their definitions") {
  Rng rng(5);
  on_each_target([&](DType dtype, double epsilon) {
    for (const Dims& dims : {Dims{5, 3, 1}, Dims{2, 3000, 1}, Dims{3, 20, 1}, Dims{1, 50, 19}}) {
      const Array x = random_array(rng, dims).converted(dtype).converted(DType::float64);
      const auto reduced = [&](double start, const std::function<double(double, double)>& combine) {
        return tabled({dims[0], 1, dims[2]}, [&](auto i, auto, auto k) {
          double total = start;
          for (std::int64_t j = 0; j < dims[1]; ++j) total = combine(total, element(x, i, j, k));
          return total;
        });
      };
      const Tensor tensor = constant(x.converted(dtype));
      CHECK(max_difference(evaluate(sum(tensor, 1)), reduced(0, std::plus())) < 1000 * epsilon);
      CHECK(max_difference(evaluate(max(tensor, 1)),
                           reduced(-1, [](double a, double b) { return std::max(a, b); })) == 0);
    }
    const Array angles = random_array(rng, {37, 1, 1}, 0, 3);
    const Tensor basis = chebyshev(cast(cos(reshape(constant(angles), {37, 1})), dtype), 16);
    const Array expected = tabled({37, 1, 16}, [&](auto i, auto, auto k) {
      return std::cos(static_cast<double>(k) * element(angles, i, 0, 0));
    });
    CHECK(max_difference(evaluate(basis), expected) < 500 * epsilon);
  });
}

TEST_CASE("a maximum is NaN if any of its numbers is") {
  on_each_target([&](DType dtype, double /*epsilon*/) {
    const Array numbers(DType::float64, {40, 40});
    numbers.as<double>()[41] = std::nan("");
    const Tensor x = constant(numbers.converted(dtype));
    for (const Tensor& maxima :
         {max(x, 0), max(x, 1), reshape(segment_max(x, iota(40) * 0, 1), {40})}) {
      const std::vector<double> found = evaluate(maxima).to_vector();
      CHECK((found[0] == 0 && std::isnan(found[1])));
    }
  });
}

TEST_CASE("integers are exact, and halves round after each operation") {
  const Tensor large = constant(Array::scalar((std::int64_t{1} << 53) + 1));
  CHECK(evaluate(large * 3 - large - large).as<std::int64_t>()[0] == (std::int64_t{1} << 53) + 1);
  CHECK(evaluate(sum(iota(100) < 42)).item() == 42);
  CHECK(evaluate(mean(iota(4))).item() == 1.5);
  const Tensor half = constant(Array::scalar(256.0).converted(DType::bfloat16));
  CHECK(evaluate(half + 1 - half).item() == 0);
}

TEST_CASE("an index out of range fails the run") {
  const Tensor rows = zeros({3, 2}, DType::float64) + column(iota(3));
  const Tensor index = constant(Array({3}, std::vector{0, GENERATE(3, -1), 1}));
  CHECK_FAILS(evaluate(gather(rows, index)), "outside the 3 rows");
  CHECK_FAILS(evaluate(scatter_add(rows, index, 3)), "outside the 3 rows");
  CHECK_FAILS(evaluate(segment_outer(rows, rows, index, 3)), "outside the 3 rows");
  CHECK_FAILS(evaluate(segment_matmul(rows, zeros({3, 2, 2}, DType::float64), index)),
              "outside the 3 rows");
}

TEST_CASE("results on the CPU have the same bits on any number of threads") {
  Rng rng(6);
  const Tensor x = constant(random_array(rng, {3000, 150}));
  const Tensor weights = variable(random_array(rng, {3, 150, 140}));
  const Array entries = random_index(rng, 3000, 3);
  std::ranges::sort(entries.as<std::int32_t>());
  const Tensor hidden = tanh(segment_matmul(x, weights, constant(entries)));
  Program program(
      {grad(square(scatter_add(hidden, constant(random_index(rng, 3000, 50)), 50)), weights)}, {},
      cpu_backend());
  set_thread_count(1);
  const Array alone = program.run()[0];
  for (const int threads : {2, 3, 16}) {
    set_thread_count(threads);
    CHECK(identical(program.run()[0], alone));
  }
}

TEST_CASE("reductions hold at the ends of a type's range") {
  CHECK(evaluate(mean(full({DType::float16, {70000}}, 100))).item() == 100);
  constexpr std::int32_t kLowest = std::numeric_limits<std::int32_t>::min();
  CHECK(evaluate(min(constant(Array({2}, std::vector{5, kLowest})))).item() == kLowest);
}

}  // namespace
}  // namespace deepwell
