#include <algorithm>

#include "deepwell/base/threads.h"
#include "deepwell/graph/ops.h"
#include "deepwell/graph/rewrite.h"
#include "deepwell/runtime/min_cut.h"
#include "deepwell/runtime/program.h"
#include "support/errors.h"
#include "support/numbers.h"

namespace deepwell {
namespace {

Extent edges() { return Extent::symbol("edges"); }
Extent nodes() { return Extent::symbol("nodes"); }

/// How many numbers for each edge go through memory from one stage to another.
std::int64_t stored_per_edge(const Schedule& schedule) {
  std::int64_t count = 0;
  for (const Buffer& buffer : schedule.buffers) {
    if (buffer.kind != Buffer::Kind::temporary) continue;
    count += buffer.tensor.shape().count().divided_by(edges()).value_or(0).value();
  }
  return count;
}

TEST_CASE("sums over rows join the stage that makes their terms") {
  const Tensor x = input("x", DType::float64, {edges(), 20});
  const Tensor node = input("node", DType::int32, {edges()});
  const Tensor y = tanh(x);
  const Program program({sum(y, 0), scatter_add(y, node, nodes()), matmul(x, y, {.a = true}),
                         segment_outer(x, y, node, nodes())});
  CHECK(program.schedule().stages.size() == 1);
  CHECK(stored_per_edge(program.schedule()) == 0);
}

TEST_CASE("a later stage computes cheap values again, and reads dear ones") {
  const Tensor x = input("x", DType::float64, {edges(), 20});
  const auto twice_used = [&](const Tensor& y) {
    return stored_per_edge(Program({y * sum(y, 0) + x}).schedule());
  };
  CHECK(twice_used(2 * x + 1) == 0);
  CHECK(twice_used(2 * exp(tanh(sin(x))) + 1) == 20);
}

TEST_CASE("of a chain that several later stages need, the narrowest value is stored") {
  const Tensor x = input("x", DType::float64, {edges(), 40});
  const Tensor wide = sqrt(sum(exp(x), 1, Axis::keep)) * variable(Array(DType::float64, {30}));
  const Tensor scaled = wide * sum(wide, 0);
  CHECK(stored_per_edge(Program({wide * sum(scaled, 0)}).schedule()) == 1);
}

TEST_CASE("two gradients of a large weight are summed in one product") {
  Rng rng(3);
  const auto random = [&] { return constant(testing::random_array(rng, {9, 130})); };
  const Tensor index = constant(testing::random_index(rng, 9, 2));
  const Tensor first = segment_outer(random(), random(), index, 2);
  const Tensor second = segment_outer(random(), random(), index, 2);
  Program program({first + second});
  CHECK(program.schedule().stages.size() == 1);
  CHECK(testing::max_difference(program.run()[0], evaluate(constant(evaluate(first)) + second)) <
        1e-14);
}

TEST_CASE("a minimum cut is as cheap as the best of all") {
  constexpr int kVertices = 9;
  Rng rng(1);
  for (int round = 0; round < 40; ++round) {
    MinCut network(kVertices);
    std::vector<std::array<int, 3>> links(24);  // From, to and cost.
    for (auto& link : links) {
      for (int& number : link) number = static_cast<int>(rng.below(kVertices));
      network.add_edge(link[0], link[1], link[2]);
    }
    const auto cost = [&](const auto& is_by_sink) {
      int total = 0;
      for (const auto [from, to, amount] : links)
        total += !is_by_sink(from) && is_by_sink(to) ? amount : 0;
      return total;
    };
    int least = 1000;
    for (int side = 1 << MinCut::kSink; side < 1 << kVertices; side += 4)
      least = std::min(least, cost([&](int vertex) { return (side >> vertex & 1) != 0; }));
    const std::vector<bool> found = network.sink_side();
    CHECK((found[MinCut::kSink] && !found[MinCut::kSource]));
    CHECK(cost([&](int vertex) { return found[vertex]; }) == least);
  }
}

/// Each operation compiled and run by itself.
std::vector<Array> unfused(const Tensors& roots, const Feeds& feeds) {
  Feeds all = feeds;
  std::vector<Array> results;
  const auto run_alone = [&](const Tensor& tensor, Tensors operands) {
    if (tensor.rank() == 0 && operands.empty()) return tensor;
    const std::string name = std::to_string(all.inputs.size());
    all.inputs[name] = evaluate(with_operands(tensor, std::move(operands)), all);
    return cast(input(name, tensor.dtype(), tensor.shape()), tensor.type().scalar);
  };
  for (const Tensor& root : transform(roots, run_alone)) results.push_back(evaluate(root, all));
  return results;
}

TEST_CASE("second derivatives of random networks on graphs are the same fused, on any threads") {
  constexpr std::int64_t kWidth = 17;
  Rng rng(2);
  for (int round = 0; round < 8; ++round) {
    const std::int64_t edge_count = round == 0 ? 0 : 1 + rng.below(3000);
    const std::int64_t node_count = 1 + rng.below(200);
    const Feeds feeds{{{"x", testing::random_array(rng, {edge_count, kWidth})},
                       {"centre", testing::random_index(rng, edge_count, node_count)},
                       {"neighbor", testing::random_index(rng, edge_count, node_count)}},
                      {{"edges", edge_count}, {"nodes", node_count}}};
    std::ranges::sort(feeds.inputs.at("centre").as<std::int32_t>());
    const Tensor x = input("x", DType::float64, {edges(), kWidth});
    const Tensors ends{input("centre", DType::int32, {edges()}),
                       input("neighbor", DType::int32, {edges()})};
    const Tensors weights{variable(testing::random_array(rng, {kWidth, kWidth})),
                          variable(testing::random_array(rng, {kWidth}))};
    Tensors pool{x, matmul(x, weights[0]) + weights[1]};
    const auto any = [&](const Tensors& some) { return some[rng.below(std::ssize(some))]; };
    while (pool.size() < 8) {
      const Tensor a = pool.back();
      const Tensor b = any(pool);
      const Tensor moments = segment_outer(slice(a, 1, 0, 3), b, any(ends), nodes());
      pool.push_back(tanh(0.3 * any({a * b, matmul(a, weights[0]) + b, a - sum(b, 0) / 3000,
                                     a * weights[1] - sum(b, 1, Axis::keep),
                                     gather(scatter_add(a, any(ends), nodes()), any(ends)) / 30,
                                     segment_matmul(slice(b, 1, 3, 6), moments, any(ends)) / 30})));
    }
    const Tensors gradients = grad(square(grad(pool.back(), x)) / 3000, weights);

    Program program(gradients);
    set_thread_count(1);
    const std::vector<Array> alone = program.run(feeds);
    set_thread_count(3);
    const std::vector<Array> together = program.run(feeds);
    const std::vector<Array> expected = unfused(gradients, feeds);
    for (std::size_t index = 0; index < gradients.size(); ++index) {
      // A GPU adds in the order in which its threads arrive.
      if (&default_backend() == &cpu_backend()) CHECK(identical(together[index], alone[index]));
      CHECK(testing::max_difference(alone[index], expected[index]) < 1e-10);
    }
  }
}

TEST_CASE("a sum inside a stage refuses an index out of range") {
  const Tensor index = input("index", DType::int32, {edges()});
  const Feeds feeds{{{"index", Array({2}, std::vector{0, 3})}}, {{"nodes", 3}}};
  CHECK_FAILS(evaluate(scatter_add(index, index, nodes()), feeds), "outside the 3 rows");
}

}  // namespace
}  // namespace deepwell
