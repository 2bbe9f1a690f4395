#include "deepwell/graph/tables.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "deepwell/graph/ops.h"
#include "deepwell/runtime/tabulating_program.h"
#include "support/numbers.h"

namespace deepwell {
namespace {

using testing::random_array;

/// Two curves of 24 outputs, summed over segments or taken row by row, with their derivatives.
class Example {
 public:
  Example(Tensor (*activation)(const Tensor&), double steepness, bool sums_segments,
          DType dtype = DType::float64)
      : x_(input("x", dtype, {Extent::symbol("rows"), 1})),
        weights_(variable(random_array(rng_, {2, 24}, -steepness, steepness).converted(dtype))) {
    const Tensor segment = input("segment", DType::int32, {x_.extent(0)});
    const Tensor member = gather(constant(Array({3}, std::vector{1, 0, 1})), segment);
    const Tensor mixing = constant(random_array(rng_, {24, 24}).converted(dtype));
    y_ = curves(x_, member, 2, [&](const Tensor& t, const Tensor& which) {
      return tanh(matmul(activation(pad(t, 1, 0, 23) + t * gather(weights_, which) - 0.3), mixing));
    });
    if (sums_segments) y_ = segment_outer(concatenate({x_, cos(x_)}, 1), y_, segment, 3) / 1000;
  }

  TabulatingProgram compile(Tables tables) const {
    const auto derive = [&](const Tensors& values) -> Tensors {
      const Tensor slope = grad(sin(values[0]), x_);
      return {values[0], slope, grad(mean(square(slope)), weights_)};
    };
    return {{y_}, derive, tables};
  }

  /// Runs the program on `rows` points up to `high`, and returns how far it is from the plain one,
  /// relative to the size of each output.
  double error(TabulatingProgram& program, std::int64_t rows, double high) {
    Feeds feeds{.inputs = {{"x", random_array(rng_, {rows, 1}, -0.5, high).converted(x_.dtype())},
                           {"segment", testing::random_index(rng_, rows, 3)}}};
    std::vector<Array> found;
    std::vector<Array> exact;
    std::map<std::size_t, Array> announced;
    program.run(feeds, found, [&](std::span<const std::size_t> finished) {
      for (const std::size_t output : finished) {
        // While tables are tried, their error stands in front of the outputs.
        CHECK(announced.emplace(output, found.at(output + found.size() - 3).clone()).second);
      }
    });
    compile(Tables::never).run(feeds, exact);
    REQUIRE(found.size() == 3);
    double worst = 0;
    for (std::size_t index = 0; index < 3; ++index) {
      CHECK(identical(announced.at(index), found[index]));
      const double size =
          testing::max_difference(exact[index], Array(DType::float64, exact[index].dims()));
      const double error = testing::max_difference(found[index], exact[index]) / (size + 1e-300);
      if (!(error <= worst)) worst = error;
    }
    return worst;
  }

 private:
  Rng rng_{1};
  Tensor x_, weights_, y_;
};

TEST_CASE("a table refines itself until values, slopes and weight gradients are right") {
  const bool sums_segments = GENERATE(false, true);
  std::int64_t pieces = 0;
  for (const double steepness : {0.3, 4.0}) {
    Example example(tanh, steepness, sums_segments);
    TabulatingProgram program = example.compile(Tables::always);
    CHECK(example.error(program, 2000, 6) < 1e-8);
    CHECK(program.used_tables());
    CHECK(program.state.pieces > pieces);
    pieces = program.state.pieces;
    CHECK(example.error(program, 2000, 12) < 1e-8);  // It follows the range of each run.
  }
}

TEST_CASE("in float32 a table is as good as the network") {
  Example example(tanh, 1, true, DType::float32);
  TabulatingProgram program = example.compile(Tables::always);
  CHECK(example.error(program, 2000, 6) < 2e-5);
  CHECK(program.used_tables());
}

TEST_CASE("a curve with a kink is left to the real network") {
  Example example(abs, 1, true);
  TabulatingProgram program = example.compile(GENERATE(Tables::always, Tables::when_faster));
  CHECK(example.error(program, 2000, 6) == 0);
  CHECK_FALSE(program.used_tables());
}

TEST_CASE("tables are used for many rows, and not for few or none") {
  Example example(tanh, 0.3, true);
  TabulatingProgram program = example.compile(Tables::when_faster);
  for (const std::int64_t rows : {20000, 10, 0, 20000}) {
    CHECK(example.error(program, rows, 3) < 1e-8);
    CHECK(program.used_tables() == (rows == 20000));
  }
}

TEST_CASE("a table grows coarser again after a hard input") {
  Example example(tanh, 1, false);
  TabulatingProgram program = example.compile(Tables::always);
  example.error(program, 50, 30);
  const std::int64_t after_hard_input = program.state.pieces;
  for (int run = 0; run < 130; ++run) REQUIRE(example.error(program, 5, 1) < 1e-8);
  CHECK(program.state.pieces < after_hard_input);
}

TEST_CASE("each curve is judged by its own size, over a scalar that depends on the member") {
  const Tensor raw = input("x", DType::float64, {Extent::symbol("rows"), 1});
  const Tensor member = zeros({raw.extent(0)}, DType::int32);
  const Tensor offset = gather(constant(Array({2, 1}, std::vector{0.0, 1e9})), member);
  const Tensor y = curves(2 * raw + offset, member, 2, [&](const Tensor& x, const Tensor&) {
    return tanh(4 * (x - 3)) + offset;
  });
  TabulatingProgram program({y}, [](const Tensors& values) { return values; }, Tables::always);
  Rng rng(2);
  Feeds feeds{.inputs = {{"x", Array(DType::float64, {0, 1})}}};
  std::vector<Array> results;
  program.run(feeds, results);  // No rows give no range, which must not disturb the next run.
  feeds.inputs["x"] = random_array(rng, {500, 1}, 0, 5);
  program.run(feeds, results);
  CHECK(program.used_tables());
  CHECK(testing::max_difference(results[0], evaluate(y, feeds)) < 1e-10);
}

}  // namespace
}  // namespace deepwell
