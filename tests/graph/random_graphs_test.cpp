#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cmath>

#include "deepwell/graph/ops.h"
#include "deepwell/graph/projections.h"
#include "deepwell/graph/special.h"
#include "deepwell/runtime/program.h"
#include "support/numbers.h"

namespace deepwell {
namespace {

/// Matrices of one shape, each made from earlier ones by a random step. The steps hold the patterns
/// that rules look for, and their near misses.
class RandomGraph {
 public:
  explicit RandomGraph(std::uint64_t seed) : rng_(seed) {
    pool_ = {leaf({kRows, kWidth}), leaf({kRows, kWidth})};
    for (int step = 0; step < 10; ++step)
      pool_.push_back(rng_.below(2) == 0 ? arithmetic() : structure());
    result = sin(pool_.back()) + pool_.rbegin()[1] * any();
  }

  Tensor result;
  Tensors leaves;

 private:
  static constexpr std::int64_t kRows = 4, kWidth = 8;

  Tensor leaf(const Dims& dims) {
    return leaves.emplace_back(variable(testing::random_array(rng_, dims)));
  }
  Tensor any() { return pool_.rbegin()[rng_.below(std::min<std::int64_t>(4, std::ssize(pool_)))]; }
  Tensor index(std::int64_t length, std::int64_t bound) {
    return constant(testing::random_index(rng_, length, bound));
  }

  Tensor arithmetic() {
    const Tensor a = any();
    const Tensor b = any();
    const double number = static_cast<double>(rng_.below(3));
    switch (rng_.below(11)) {
      case 0:
        return rng_.below(2) == 0 ? a + number : number + a;
      case 1:
        return rng_.below(2) == 0 ? a - number : number - a;
      case 2:
        return rng_.below(2) == 0 ? a * number : number * a;
      case 3:
        return a / std::max(number, 1.0) + 1 / (2 + tanh(b));
      case 4:
        return -a + b;
      case 5:
        return -(-a) - (-b);
      case 6:
        return tanh(a * b) * cast(constant(Array::scalar(2)), DType::float64);
      case 7:
        return erf(broadcast(leaf({kWidth}), a.shape())) *
               broadcast(sum(a, 1, Axis::keep), a.shape());
      case 8:
        return atan(a) + stop_gradient(b);
      case 9:
        return select(leaf({kRows, 1}) < 0, a, cos(b));
      default:
        return tanh(a + a);
    }
  }

  Tensor structure() {
    const Tensor a = any();
    const Tensor b = any();
    const Shape& shape = a.shape();
    const Tensor segment = index(kRows, 3);
    const Tensor lone = zeros({kRows}, DType::int32);
    const auto from_outer = [&](const Tensor& sums) {
      return tanh(segment_matmul(any(), sums, index(kRows, sums.extent(0).value())));
    };
    switch (rng_.below(9)) {
      case 0:
        return reshape(transpose(reshape(reshape(a, {shape.count()}), {kWidth, kRows}), {1, 0}),
                       shape);
      case 1: {
        const std::int64_t begin = rng_.below(3) * kWidth / 2;
        return slice(concatenate({a, b}, 1), 1, begin, begin + kWidth);
      }
      case 2:
        return a * gather(broadcast(leaf({}), {3, kWidth}), segment);
      case 3:
        return a + reshape(broadcast(broadcast(leaf({1}), {kRows}), {kWidth, kRows}), shape);
      case 4:
        return gather(scatter_add(a, segment, 3), index(kRows, 3));
      case 5:
        return from_outer(scatter_add(segment_outer(a, b, segment, 3), index(3, 2), 2));
      case 6: {
        const Tensor first = segment_outer(a, b, segment, 3);
        return from_outer(
            first + segment_outer(b, tanh(a), rng_.below(3) > 0 ? segment : index(kRows, 3), 3));
      }
      case 7: {
        const Tensor joined =
            concatenate({gather(a, segment), b, gather(b, rng_.below(2) == 0 ? segment : lone)}, 1);
        return tanh(segment_matmul(joined, leaf({1, 3 * kWidth, kWidth}), lone));
      }
      default: {
        const Tensor down = leaf({3, kWidth, 1});
        const Tensor change = matmul(down, leaf({3, 1, kWidth}));
        return tanh(segment_matmul(a, leaf({3, kWidth, kWidth}) + change, segment));
      }
    }
  }

  Rng rng_;
  Tensors pool_;
};

/// Runs each node in a program of its own, on operands that no rule can look into.
Tensors node_by_node(const Tensors& roots) {
  return transform(roots, [](const Tensor& node, Tensors operands) {
    if (operands.empty()) return node.is(op::constant) ? variable(stored_array(node)) : node;
    return variable(evaluate(with_operands(node, std::move(operands))));
  });
}

Tensors with_gradients(const Tensor& value, const Tensors& leaves) {
  Tensors all = grad(value, leaves);
  all.push_back(value);
  return all;
}

TEST_CASE("no rule changes the value or the gradients of a random graph") {
  Rules rules = simplifications();
  rules.insert(rules.end(), early_projections().begin(), early_projections().end());
  std::map<std::string, std::int64_t> fired;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    const RandomGraph graph(seed);
    const Tensors expected = node_by_node(with_gradients(graph.result, graph.leaves));

    // Once before differentiating, and again, with fusion, when it is compiled.
    RuleLog log;
    const std::vector<Array> found =
        Program(with_gradients(rewrite({graph.result}, rules)[0], graph.leaves)).run();
    for (std::size_t index = 0; index < found.size(); ++index) {
      const double size = evaluate(max(abs(expected[index]))).item();
      CHECK(testing::max_difference(found[index], stored_array(expected[index])) <=
            1e-11 * (1 + size));
    }
    fired.merge(log.counts);
  }
  for (const Rule& rule : rules) {
    CAPTURE(rule.name);
    CHECK(fired.contains(rule.name));
  }
}

}  // namespace
}  // namespace deepwell
