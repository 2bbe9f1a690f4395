#include <cmath>

#include "deepwell/graph/ops.h"
#include "deepwell/runtime/program.h"
#include "support/errors.h"
#include "support/numbers.h"

namespace deepwell {
namespace {

using testing::max_difference;
using testing::random_array;

Tensor index_of(const std::vector<std::int32_t>& entries) {
  return constant(Array({std::ssize(entries)}, entries));
}

TEST_CASE("operations on pairs equal their spelling with gathers") {
  Rng rng(1);
  const std::vector<std::int32_t> sizes{3, 0, 1, 19, 7, 0, 2, 33, 5};
  std::vector<std::int32_t> firsts;
  std::vector<std::int32_t> seconds;
  std::int32_t rows = 0;
  for (const std::int32_t size : sizes) {
    for (std::int32_t pair = 0; pair < size * size; ++pair) {
      firsts.push_back(rows + pair / size);
      seconds.push_back(rows + pair % size);
    }
    rows += size;
  }
  const std::int64_t pairs = std::ssize(firsts);
  const Tensor first = index_of(firsts);
  const Tensor second = index_of(seconds);
  const auto check_equal = [](const Tensor& fused, const Tensor& plain) {
    CHECK(max_difference(evaluate(fused), evaluate(plain)) < 1e-13);
  };
  for (const std::int64_t heads : {1, 3}) {
    for (const std::int64_t width : {1, 3, 20}) {
      CAPTURE(heads, width);
      const Tensor a = constant(random_array(rng, {rows, heads, width}));
      const Tensor b = constant(random_array(rng, {rows, heads, width}));
      const Tensor weights = constant(random_array(rng, {pairs, heads}));
      check_equal(pair_dot(a, b, index_of(sizes), pairs),
                  sum(gather(a, first) * gather(b, second), 2));
      check_equal(pair_apply(weights, b, index_of(sizes)),
                  scatter_add(column(weights) * gather(b, second), first, rows));
      check_equal(pair_apply(weights, b, index_of(sizes), true),
                  scatter_add(column(weights) * gather(b, first), second, rows));
    }
  }
}

TEST_CASE("groups that do not fit the rows or the pairs fail the run") {
  const Tensor rows = zeros({3, 1, 2}, DType::float64);
  CHECK_FAILS(evaluate(pair_dot(rows, rows, index_of({2, 2}), 8)), "do not add up to 3 rows");
  CHECK_FAILS(evaluate(pair_dot(rows, rows, index_of({2, 1}), 6)), "and 6 pairs");
  CHECK_FAILS(evaluate(pair_dot(rows, rows, index_of({4, -1}), 17)), "is outside");
}

TEST_CASE("segment_max takes each segment's largest, and the lowest number of none") {
  const Tensor rows = constant(Array({3, 2}, std::vector{1., -5., 3., -7., -2., 0.}));
  CHECK(evaluate(segment_max(rows, index_of({2, 2, 0}), 3)).to_vector() ==
        std::vector<double>{-2, 0, -HUGE_VAL, -HUGE_VAL, 3, -5});
}

}  // namespace
}  // namespace deepwell
