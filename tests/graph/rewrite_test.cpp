#include "deepwell/graph/rewrite.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "deepwell/graph/ops.h"
#include "deepwell/runtime/program.h"
#include "support/errors.h"
#include "support/numbers.h"

namespace deepwell {
namespace {

std::int64_t count(const Tensors& roots, const Primitive& primitive) {
  return std::ranges::count_if(topological_order(roots),
                               [&](const Tensor& node) { return node.is(primitive); });
}

Tensor simplified(const Tensor& tensor) { return rewrite({tensor}, simplifications())[0]; }

TEST_CASE("a user's rule runs to a fixed point") {
  const Rule split_exponent{"exp(a + b) = exp(a) exp(b)", &op::exp,
                            [](const Tensor& power, const Uses&) {
                              const Tensor& exponent = power->operands[0];
                              if (!exponent.is(op::add)) return Tensor();
                              return exp(exponent->operands[0]) * exp(exponent->operands[1]);
                            }};
  const auto named = [](const char* name) { return input(name, DType::float64, {}); };
  const Tensors result =
      rewrite({exp(named("a") + named("b") + named("c") + named("a"))}, {split_exponent});
  CHECK(count(result, op::add) == 0);
  CHECK(count(result, op::exp) == 3);  // The two of a are merged.
}

TEST_CASE("rules that loop, or change a type, are reported by name") {
  const Tensor total = input("a", DType::float64, {}) + input("b", DType::float64, {});
  const Rule commute{"commute", &op::add, [](const Tensor& node, const Uses&) {
                       return node->operands[1] + node->operands[0];
                     }};
  CHECK_FAILS(rewrite({total}, {commute}), "rule 'commute' still applies");
  const Rule narrow{"narrow", &op::add,
                    [](const Tensor& node, const Uses&) { return cast(node, DType::float32); }};
  CHECK_FAILS(rewrite({total}, {narrow}), "rule 'narrow' replaced");
}

TEST_CASE("variables with equal values are not merged, and equal constants are") {
  const Array one = Array::scalar(1.0);
  CHECK(count({simplified(variable(one.clone()) + variable(one.clone()))}, op::variable) == 2);
  CHECK(count({simplified(exp(constant(one)) + sin(constant(one)))}, op::constant) == 1);
}

TEST_CASE("simplifications remove work") {
  const Tensor x = variable(Array(DType::float32, {4, 3}));
  CHECK(simplified(-(-(x * 1 + 0)) / 1 - 0).id() == x.id());
  CHECK(simplified(reshape(reshape(x, {12}), {4, 3})).id() == x.id());
  CHECK(simplified(slice(pad(x, 1, 2, 1), 1, 2, 5)).id() == x.id());
  CHECK(simplified(exp(broadcast(x, {9, 4, 3}))).is(op::broadcast));
}

TEST_CASE("simplifications keep NaN") {
  const Tensor x = variable(Array::scalar(std::numeric_limits<double>::infinity()));
  for (const Tensor& y :
       {x * 0, x + -x, maximum(1, x * 0), minimum(x * 0, 1), max(column(x * 0))}) {
    CHECK(std::isnan(evaluate(y).item()));
  }
}

TEST_CASE("outer products are summed into larger groups at once") {
  Rng rng(1);
  const auto random = [&](const Dims& dims) { return constant(testing::random_array(rng, dims)); };
  const Tensor index = constant(testing::random_index(rng, 40, 6));
  const Tensor first = segment_outer(random({40, 3}), random({40, 5}), index, 6);
  const Tensor groups = constant(testing::random_index(rng, 6, 2));
  const Tensor total = scatter_add(first, groups, 2);
  CHECK(count({simplified(total)}, op::segment_outer) == 1);
  CHECK(count({simplified(total)}, op::scatter_add) == 0);

  const Tensor in_steps = scatter_add(constant(evaluate(first)), groups, 2);
  CHECK(testing::max_difference(evaluate(total), evaluate(in_steps)) < 1e-13);
  // A product that is needed by itself too is not computed twice.
  CHECK(count(rewrite({total, first}, simplifications()), op::scatter_add) == 1);
}

}  // namespace
}  // namespace deepwell
