#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <functional>

#include "deepwell/graph/ops.h"
#include "deepwell/graph/projections.h"
#include "deepwell/graph/rewrite.h"
#include "deepwell/graph/scalar_function.h"
#include "deepwell/graph/tables.h"
#include "deepwell/runtime/program.h"
#include "support/numbers.h"

namespace deepwell {
namespace {

using Function = std::function<Tensor(const Tensors&)>;

/// A scalar that is not linear in y, so that even a linear primitive has a second derivative.
Tensor probe(const Tensor& y, Rng& rng) {
  return sum(sin(y * constant(testing::random_array(rng, y.shape().dims(), 0.3, 0.6)) + 0.3));
}

/// Compares the gradients of a scalar with central differences in every element of every variable.
void check_gradients(const Tensor& y, const Tensors& xs) {
  constexpr double kStep = 1e-5;
  const std::vector<Array> gradients = Program(grad(y, xs)).run();
  Program value({y});
  for (std::size_t index = 0; index < xs.size(); ++index) {
    std::vector<double> differences;
    const Array& stored = stored_array(xs[index]);
    for (std::int64_t at = 0; at < stored.size(); ++at) {
      const double centre = stored.as<double>()[at];
      const auto value_at = [&](double element) {
        stored.as<double>()[at] = element;
        return value.run()[0].item();
      };
      const double above = value_at(centre + kStep);
      const double below = value_at(centre - kStep);
      stored.as<double>()[at] = centre;
      differences.push_back((above - below) / (2 * kStep));
    }
    CAPTURE(index);
    CHECK(testing::max_difference(gradients[index].to_vector(), differences) < 1e-6);
  }
}

/// The first and second derivatives by all operands, mixed ones included.
void check(const Primitive& primitive, const std::vector<Dims>& operands,
           const Function& function) {
  CAPTURE(primitive.name);
  Rng rng(7);
  Tensors xs;
  for (const Dims& dims : operands)
    xs.push_back(variable(testing::random_array(rng, dims, 0.4, 1)));
  const Tensor result = function(xs);
  REQUIRE(std::ranges::any_of(topological_order({&result, 1}),
                              [&](const Tensor& node) { return node.is(primitive); }));

  const Tensor y = probe(result, rng);
  check_gradients(y, xs);
  Tensor of_gradients = 0.0;
  for (const Tensor& gradient : grad(y, xs)) of_gradients = of_gradients + probe(gradient, rng);
  check_gradients(of_gradients, xs);
}

Tensor index_of(const std::vector<std::int32_t>& entries) {
  return constant(Array({std::ssize(entries)}, entries));
}

TEST_CASE("arithmetic has the derivatives of finite differences, under every broadcast") {
  for (const Dims& other : {Dims{2, 3}, Dims{3}, Dims{2, 1}, Dims{}, Dims{2, 1, 1}}) {
    check(op::add, {{2, 3}, other}, [](const Tensors& x) { return x[0] + x[1]; });
    check(op::subtract, {{2, 3}, other}, [](const Tensors& x) { return x[0] - x[1]; });
    check(op::multiply, {other, {2, 3}}, [](const Tensors& x) { return x[0] * x[1]; });
    check(op::divide, {{2, 3}, other}, [](const Tensors& x) { return x[0] / x[1]; });
    check(op::select, {{2, 3}, other},
          [](const Tensors& x) { return select(x[0] < 0.7, x[0], x[1]); });
  }
}

TEST_CASE("functions have the derivatives of finite differences") {
  check(op::negate, {{5}}, [](const Tensors& x) { return -x[0]; });
  check(op::exp, {{5}}, [](const Tensors& x) { return exp(x[0]); });
  check(op::log, {{5}}, [](const Tensors& x) { return log(x[0]); });
  check(op::sqrt, {{5}}, [](const Tensors& x) { return sqrt(x[0]); });
  check(op::tanh, {{5}}, [](const Tensors& x) { return tanh(x[0]); });
  check(op::sin, {{5}}, [](const Tensors& x) { return sin(x[0]); });
  check(op::cos, {{5}}, [](const Tensors& x) { return cos(x[0]); });
  check(op::floor, {{5}}, [](const Tensors& x) { return x[0] * floor(4 * x[0]); });
  check(op::less, {{5}}, [](const Tensors& x) { return x[0] * (x[0] < 0.7); });
  check(op::equal, {{5}, {5}}, [](const Tensors& x) { return maximum(x[0], x[1]); });
  check(op::cast, {{5}}, [](const Tensors& x) { return cast(x[0], {DType::float64, true}); });
  check(op::chebyshev, {{3, 1}}, [](const Tensors& x) { return chebyshev(x[0] - 0.6, 6); });
  check(op::curve, {{3, 1}, {2, 4}}, [](const Tensors& x) {
    return curves(x[0], index_of({1, 0, 1}), 2, [&](const Tensor& t, const Tensor& member) {
      return tanh(t * gather(x[1], member));
    });
  });
}

TEST_CASE("layout changes and reductions have the derivatives of finite differences") {
  check(op::reshape, {{2, 3}}, [](const Tensors& x) { return reshape(x[0], {3, 1, 2}); });
  check(op::transpose, {{2, 3, 4}}, [](const Tensors& x) { return transpose(x[0], {1, 2, 0}); });
  check(op::broadcast, {{3, 1}}, [](const Tensors& x) { return broadcast(x[0], {2, 3, 2}); });
  for (int axis = 0; axis < 3; ++axis) {
    check(op::slice, {{3, 3, 3}}, [&](const Tensors& x) { return slice(x[0], axis, 1, 2); });
    check(op::concatenate, {{2, 2, 2}, {2, 2, 2}},
          [&](const Tensors& x) { return pad(concatenate({x[0], x[1], x[0]}, axis), axis, 1, 2); });
    check(op::sum, {{2, 3, 2}}, [&](const Tensors& x) { return sum(x[0], axis); });
    check(op::max, {{2, 3, 2}}, [&](const Tensors& x) { return max(x[0], axis); });
  }
}

TEST_CASE("products and index operations have the derivatives of finite differences") {
  for (const bool a : {false, true}) {
    for (const bool b : {false, true}) {
      const auto product = [&](const Tensors& x) { return matmul(x[0], x[1], {a, b}); };
      check(op::matmul, {a ? Dims{3, 2} : Dims{2, 3}, b ? Dims{4, 3} : Dims{3, 4}}, product);
      check(op::matmul, {{2, 1, 2, 2}, {3, 2, 2}}, product);
      check(op::matmul, {{3, 2, 2}, {2, 2}}, product);
    }
  }
  const Tensor index = index_of({2, 0, 0, 2, 3});
  check(op::gather, {{4, 2}}, [&](const Tensors& x) { return gather(x[0], index); });
  check(op::scatter_add, {{5, 2}}, [&](const Tensors& x) { return scatter_add(x[0], index, 4); });
  check(op::segment_matmul, {{5, 2}, {4, 2, 3}},
        [&](const Tensors& x) { return segment_matmul(x[0], x[1], index); });
  check(op::segment_matmul, {{5, 2}, {4, 3, 2}},
        [&](const Tensors& x) { return segment_matmul(x[0], x[1], index, true); });
  check(op::segment_outer, {{5, 2}, {5, 3}},
        [&](const Tensors& x) { return segment_outer(x[0], x[1], index, 4); });
  check(op::segment_outer, {{5, 2}, {5, 3}, {5, 2}, {5, 3}}, [&](const Tensors& x) {
    return with_operands(segment_outer(x[0], x[1], index, 4), {index, x[0], x[1], x[2], x[3]});
  });
}

TEST_CASE("operations on pairs have the derivatives of finite differences") {
  const Tensor sizes = index_of({2, 0, 3});
  check(op::pair_dot, {{5, 2, 3}, {5, 2, 3}},
        [&](const Tensors& x) { return pair_dot(x[0], x[1], sizes, 13); });
  for (const bool transposed : {false, true}) {
    check(op::pair_apply, {{13, 2}, {5, 2, 3}},
          [&](const Tensors& x) { return pair_apply(x[0], x[1], sizes, transposed); });
  }
}

TEST_CASE("a scalar function has the derivatives of finite differences, also inside another") {
  const auto bump = [](const Tensor& rows) {
    return map_elements(rows, [](const Tensor& x) { return select(x < 0.7, x * tanh(x), 2 / x); });
  };
  check(op::scalar_function, {{2, 3}}, [&](const Tensors& x) { return bump(x[0]); });
  check(op::scalar_function, {{2, 3}}, [&](const Tensors& x) {
    return map_elements(x[0], [&](const Tensor& t) { return 3 * bump(t * t); });
  });
  CHECK_THROWS(map_elements(1.0, [](const Tensor& t) { return t * variable(Array::scalar(1.0)); }));
}

TEST_CASE("projecting before gathering keeps values and derivatives") {
  const Tensor index = index_of({1, 0, 0, 1, 1});
  const auto layer = [&](const Tensors& x) {
    return segment_matmul(concatenate({gather(x[0], index), x[1], gather(square(x[0]), index)}, 1),
                          x[2], zeros({5}, DType::int32));
  };
  check(op::gather, {{2, 2}, {5, 3}, {1, 7, 4}}, [&](const Tensors& x) {
    Tensor projected = rewrite({layer(x)}, early_projections())[0];
    const Tensors nodes = topological_order({&projected, 1});
    CHECK(std::ranges::count_if(nodes, [](const Tensor& node) { return node.is(op::gather); }) ==
          1);
    CHECK(testing::max_difference(evaluate(projected), evaluate(layer(x))) < 1e-14);
    return projected;
  });
}

TEST_CASE("derivatives go on to any order") {
  const Tensor x = variable(Array::scalar(0.3));
  Tensor y = sin(2 * x);
  for (int order = 1; order <= 6; ++order) {
    y = grad(y, x);
    CHECK(std::abs(evaluate(y).item() - std::pow(2, order) * std::sin(0.6 + order * std::acos(0))) <
          1e-12);
  }
}

TEST_CASE("no gradient passes stop_gradient, and an unused variable has gradient zero") {
  const Tensor x = variable(Array::scalar(3.0));
  const Tensor unused = variable(Array(DType::float32, {2}));
  const std::vector<Array> gradients =
      Program(grad(x * stop_gradient(x), Tensors{x, unused})).run();
  CHECK(gradients[0].item() == 3);
  CHECK(identical(gradients[1], Array(DType::float32, {2})));
}

}  // namespace
}  // namespace deepwell
