#include "deepwell/runtime/program.h"

#include <algorithm>

#include "deepwell/graph/ops.h"
#include "deepwell/graph/rewrite.h"
#include "deepwell/runtime/arena.h"
#include "support/errors.h"
#include "support/numbers.h"

namespace deepwell {
namespace {

using testing::random_array;

Extent rows() { return Extent::symbol("rows"); }

std::int64_t buffers_of_kind(const Schedule& schedule, Buffer::Kind kind) {
  return std::ranges::count(schedule.buffers, kind, &Buffer::kind);
}

TEST_CASE("a chain of row operations is one stage, and stores nothing in between") {
  const Tensor x = input("x", DType::float64, {rows(), 3});
  const Tensor length = sqrt(sum(square(x), 1, Axis::keep));
  const Tensor y =
      tanh(matmul(concatenate({length, x / length}, 1), variable(Array(DType::float64, {4, 8}))));
  const Program program({y});
  CHECK(program.schedule().stages.size() == 1);
  CHECK(buffers_of_kind(program.schedule(), Buffer::Kind::temporary) == 0);
  CHECK(format_as(program.schedule()).starts_with("for tiles of rows:"));
}

TEST_CASE("one program serves inputs of any size, none included") {
  const Tensor x = input("x", DType::float64, {rows(), 2});
  Program program({sum(x * 2, 0), extent_value(rows()), x});
  for (const std::int64_t count : {5, 0, 40000, 1, 5}) {
    const Array ones({count, 2}, std::vector(2 * count, 1.0));
    const std::vector<Array> results = program.run({.inputs = {{"x", ones}}});
    CHECK(results[0].to_vector() == std::vector(2, 2.0 * static_cast<double>(count)));
    CHECK(results[1].item() == static_cast<double>(count));
    CHECK(identical(results[2], ones));
  }
}

TEST_CASE("inputs that do not fit are refused") {
  Program program({input("a", DType::float64, {rows()}) + input("b", DType::float64, {rows()})});
  const Array three(DType::float64, {3});
  CHECK_FAILS(program.run({.inputs = {{"a", three}}}), "'b' was not fed");
  CHECK_FAILS(program.run({.inputs = {{"a", three}, {"b", Array(DType::float64, {4})}}}),
              "'b' is float64[4], but float64[rows] = [3] was expected");
  CHECK_FAILS(program.run({.inputs = {{"a", three}, {"b", three.converted(DType::float32)}}}),
              "is float32[3]");
  CHECK_FAILS(evaluate(iota(rows())), "'rows' was not fed");
}

TEST_CASE("results go into the caller's memory") {
  const Array flat(DType::int32, {5});
  std::vector<Array> results{flat.view({3}, 1)};
  Program({iota(3) + 7}).run({}, results);
  CHECK(flat.to_vector() == std::vector<double>{0, 7, 8, 9, 0});
}

TEST_CASE("updates all read the state from before the run") {
  Rng rng(1);
  // Whole numbers, whose sums are the same in any order.
  const auto whole = [&] {
    return evaluate(floor(constant(random_array(rng, {9000, 2}, -1e6, 1e6))));
  };
  const Array a_before = whole();
  const Array b_before = whole();
  const auto check = [&](const auto& new_a, const auto& new_b) {
    const Tensor a = variable(a_before.clone());
    const Tensor b = variable(b_before.clone());
    const std::vector<Array> expected = Program({new_a(a, b), new_b(a, b)}).run();
    Program({}, {{a, new_a(a, b)}, {b, new_b(a, b)}}).run();
    CHECK(identical(stored_array(a), expected[0]));
    CHECK(identical(stored_array(b), expected[1]));
  };
  const auto first = [](const Tensor& a, const Tensor&) { return a; };
  const auto second = [](const Tensor&, const Tensor& b) { return b; };
  const auto product = [](const Tensor& a, const Tensor& b) { return a * b + 1; };
  const auto reversed = [](const Tensor& a, const Tensor&) {
    return gather(a, 8999 - iota(9000)) + 1;
  };
  const auto centred = [](const Tensor& a, const Tensor& b) { return b - sum(a, 0); };
  check(second, first);
  check(product, product);
  check(product, first);
  check(reversed, product);
  check(product, reversed);
  check(product, centred);
}

/// Each operation compiled and run by itself, so with nothing to fuse, rewrite or share.
Array evaluate_one_by_one(const Tensor& root) {
  return stored_array(transform({root}, [](const Tensor& tensor, Tensors operands) {
    return constant(evaluate(with_operands(tensor, std::move(operands))), tensor.weak());
  })[0]);
}

TEST_CASE("random graphs give the same values fused as one operation at a time") {
  constexpr std::int64_t kRows = 1500;
  Rng rng(2);
  for (int round = 0; round < 25; ++round) {
    Tensors pool{constant(random_array(rng, {kRows, 4})), constant(random_array(rng, {kRows, 4}))};
    const Tensor index = constant(testing::random_index(rng, kRows, kRows));
    const auto any = [&] { return pool[rng.below(std::ssize(pool))]; };
    while (pool.size() < 20) {
      const Tensor a = any();
      const Tensor b = any();
      const Tensors choices{a + b,
                            a * b,
                            tanh(a) - sum(b, 1, Axis::keep),
                            a - sum(b, 0) / kRows,
                            gather(a, index),
                            scatter_add(a, index, kRows),
                            select(a < b, 0.5, b),
                            concatenate({slice(a, 1, 1, 4), slice(b, 1, 0, 1)}, 1),
                            matmul(a, constant(random_array(rng, {4, 4}))),
                            reshape(sin(reshape(a, {4, kRows})), {kRows, 4}),
                            reshape(transpose(a, {1, 0}), {kRows, 4})};
      pool.push_back(tanh(choices[rng.below(std::ssize(choices))]));
    }
    const Tensor y = pool.back() + any() * any();
    CHECK(testing::max_difference(evaluate(y), evaluate_one_by_one(y)) < 1e-12);
  }
}

TEST_CASE("planned buffers share memory only if they are never alive together") {
  struct Placed {
    std::int64_t begin, end;
    int last;
  };
  Rng rng(3);
  ArenaPlanner planner;
  std::vector<Placed> placed;
  std::int64_t total = 0;
  for (int time = 0; time < 300; ++time) {
    const std::int64_t bytes = rng.below(5000);
    const int last = time + static_cast<int>(rng.below(10));
    const std::int64_t begin = planner.place(bytes, time, last);
    CHECK(std::ranges::none_of(placed, [&](const Placed& other) {
      return other.last >= time &&
             std::max(begin, other.begin) < std::min(begin + bytes, other.end);
    }));
    placed.push_back({begin, begin + bytes, last});
    total += bytes;
  }
  CHECK(planner.size() < total / 10);
}

TEST_CASE("a result can be fed back, or moved away, between runs") {
  Program program({transpose(input("x", DType::int32, {2, 2}), {1, 0})});
  Feeds feeds{.inputs = {{"x", Array({2, 2}, std::vector{1, 2, 3, 4})}}};
  std::vector<Array> results;
  program.run(feeds, results);
  feeds.inputs["x"] = results[0];
  program.run(feeds, results);
  const Array kept = std::move(results[0]);
  program.run(feeds, results);
  CHECK(kept.to_vector() == std::vector<double>{1, 2, 3, 4});
  CHECK(identical(results[0], kept));
}

TEST_CASE("an update does not reach a twin of its variable during the run") {
  const Array storage({2}, std::vector{1.0, 2.0});
  const Tensor a = variable(storage);
  CHECK(Program({variable(storage) * (a + 1)}, {{a, a + 1}}).run()[0].to_vector() ==
        std::vector<double>{2, 6});
  CHECK(storage.to_vector() == std::vector<double>{2, 3});
}

TEST_CASE("an input is known by its name, and gives its extent also to a constant gradient") {
  const auto x = [] { return input("x", DType::float64, {rows()}); };
  const Feeds feeds{.inputs = {{"x", Array({2}, std::vector{3.0, 4.0})}}};
  CHECK(evaluate(grad(x() * x(), x()), feeds).to_vector() == std::vector<double>{6, 8});
  CHECK(evaluate(grad(3 * x(), x()), feeds).to_vector() == std::vector<double>{3, 3});
}

}  // namespace
}  // namespace deepwell
