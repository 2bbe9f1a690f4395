#include "deepwell/train/optimizer.h"

#include <algorithm>
#include <catch2/catch_approx.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <limits>

#include "deepwell/graph/ops.h"
#include "deepwell/graph/orthonormal.h"
#include "support/errors.h"
#include "support/numbers.h"

namespace deepwell {
namespace {

using Catch::Approx;
using testing::max_difference;

/// Where one step at a rate of 1 takes a parameter that starts at 0.
Array first_step(const OptimizerSettings& settings, const std::string& path,
                 const Array& gradient) {
  const Array weight(DType::float64, gradient.dims());
  Optimizer optimizer(settings, {{path, variable(weight)}});
  optimizer.gradients()[0].assign(gradient);
  optimizer.step(1);
  return weight;
}

TEST_CASE("Adam and AdamW follow their formulas, with weight decay and clipping") {
  const std::string type = GENERATE("Adam", "AdamW");
  const double max_norm = GENERATE(0.0, 7.0);
  const Array weight = Array::scalar(2.0);
  Optimizer optimizer({.type = type, .adam_beta1 = 0.8, .adam_beta2 = 0.9, .weight_decay = 0.5},
                      {{"weight", variable(weight)}, {"other", variable(Array::scalar(0.0F))}},
                      max_norm);
  double expected = 2;
  double mean = 0;
  double mean_of_squares = 0;
  for (int step = 1; step <= 3; ++step) {
    optimizer.gradients()[0].assign(Array::scalar(-3.0 * step));
    optimizer.gradients()[1].assign(Array::scalar(4.0 * step));
    optimizer.step(0.1);
    double gradient = -3.0 * step;
    CHECK(optimizer.gradients()[0].item() == gradient);
    if (max_norm > 0 && step > 1) gradient *= max_norm / (5 * step + 1e-6);
    if (type == "Adam") gradient += 0.5 * expected;
    if (type == "AdamW") expected *= 1 - 0.1 * 0.5;
    mean = 0.8 * mean + 0.2 * gradient;
    mean_of_squares = 0.9 * mean_of_squares + 0.1 * gradient * gradient;
    expected -= 0.1 * mean / (1 - std::pow(0.8, step)) /
                (std::sqrt(mean_of_squares / (1 - std::pow(0.9, step))) + 1e-8);
    CHECK(std::abs(weight.item() - expected) < 1e-14);
  }
}

TEST_CASE("a gradient that is not finite cannot be clipped, and changes nothing") {
  const Array weight = Array::scalar(2.0);
  Optimizer optimizer({}, {{"weight", variable(weight)}}, 1);
  optimizer.gradients()[0].as<double>()[0] = std::numeric_limits<double>::infinity();
  CHECK_FAILS(optimizer.step(0.1), "the gradient of step 1 is not finite");
  CHECK(weight.item() == 2);
  for (const auto& [path, array] : optimizer.state()) CHECK(array.item() == 0);
}

TEST_CASE("Muon sets the singular values to 1, and keeps the singular vectors") {
  const auto [rows, columns] = GENERATE(table<int, int>({{4, 4}, {3, 7}, {7, 3}}));
  const double lr_adjust = GENERATE(0.0, 10.0);
  Rng rng(1);
  const Array gradient = testing::random_array(rng, {rows, columns});
  const MuonSettings muon{.lr_adjust = lr_adjust, .enable_gram = false, .magma_muon = false};
  const double length = lr_adjust > 0 ? std::sqrt(std::max(1.0, 1.0 * rows / columns))
                                      : 0.18 * std::sqrt(std::max(rows, columns));
  const Tensor direction =
      constant(first_step({.type = "HybridMuon", .muon = muon}, "matrix", gradient)) / -length;

  const Transposed short_side{.a = rows > columns, .b = rows <= columns};
  const Tensor index = iota(std::min(rows, columns));
  CHECK(max_difference(evaluate(matmul(direction, direction, short_side)),
                       evaluate(cast(equal(column(index), index), DType::float64))) < 0.02);
  const Tensor stretch = matmul(direction, constant(gradient), short_side);
  CHECK(max_difference(evaluate(stretch), evaluate(transpose(stretch, {1, 0}))) < 1e-4);
  CHECK(evaluate(sum(direction * constant(gradient))).item() > 0);
}

TEST_CASE("Muon follows its formula on a matrix with one entry") {
  const Array weight({2, 2}, std::vector{1.0, 0.0, 0.0, 0.0});
  Optimizer optimizer({.type = "HybridMuon", .weight_decay = 0.5, .muon = {.momentum = 0.9}},
                      {{"matrix", variable(weight)}});
  double singular_value = 1;
  for (int iteration = 0; iteration < 10; ++iteration) {
    const double square = singular_value * singular_value;
    singular_value *= iteration < 8 ? 3.4445 - 4.775 * square + 2.0315 * square * square
                                    : 2 - 1.5 * square + 0.5 * square * square;
  }
  double expected = 1;
  double momentum = 0;
  double score = 0.5;
  for (const double gradient : {5.0, -1.0, -2.0, 3.0}) {
    optimizer.gradients()[0].as<double>()[0] = gradient;
    optimizer.step(0.1);
    momentum = 0.9 * momentum + 0.1 * gradient;
    score = 0.9 * score + (gradient * momentum > 0 ? 0.1 : 0);
    const double direction = std::copysign(singular_value, 0.1 * gradient + 0.9 * momentum);
    expected = 0.95 * expected - 0.1 * 0.18 * std::sqrt(2) * (0.1 + 0.9 * score) * direction;
    CHECK(weight.as<double>()[0] == Approx(expected).epsilon(1e-6));
  }
}

TEST_CASE("HybridMuon chooses the rule by name and shape") {
  const auto rule = [](const std::string& path, const Dims& dims,
                       const std::string& mode = "slice") -> std::string {
    Rng rng(1);
    const Array start = testing::random_array(rng, dims, 1, 2);
    const Array weight = start.clone();
    Optimizer optimizer({.type = "HybridMuon", .weight_decay = 0.5, .muon = {.muon_mode = mode}},
                        {{path, variable(weight)}});
    optimizer.gradients()[0].assign(start);
    optimizer.step(1);  // Adam's first step is the sign of the gradient.
    if (max_difference(weight, evaluate(constant(start) - 1)) < 1e-12) return "Adam";
    return max_difference(weight, evaluate(constant(start) / 2 - 1)) < 1e-12 ? "AdamW" : "Muon";
  };
  for (const char* path : {"a.bias", "a.B.0", "a.timestep", "adam_scale", "a.adamw_z_bias_raw"})
    CHECK(rule(path, {2, 3}) == "Adam");
  CHECK(rule("a.adamw_gate", {4, 1, 1}) == "AdamW");
  CHECK(rule("bias.matrix", {2, 3}) == "Muon");
  CHECK(rule("matrix", {1, 3}) == "Adam");
  CHECK(rule("matrix", {}) == "Adam");
  CHECK(rule("matrix", {2, 1, 3}) == "Muon");
  CHECK(rule("weight", {2, 1, 3}) == "Adam");
  CHECK(rule("matrix", {2, 2, 3}, "2d") == "AdamW");
  CHECK(rule("weight", {2, 2, 3}, "2d") == "Muon");
}

TEST_CASE("stacked matrices move as they would alone, unless muon_mode joins them") {
  Rng rng(1);
  const Array gradient = testing::random_array(rng, {2, 3, 5});
  const OptimizerSettings slice{.type = "HybridMuon"};
  const OptimizerSettings flat{.type = "HybridMuon", .muon = {.muon_mode = "flat"}};
  const Array second = first_step(slice, "matrix", gradient.view({3, 5}, 15));
  CHECK(evaluate(sum(square(constant(second)))).item() ==
        Approx(3 * 5 * std::pow(0.18 * 0.595, 2)).epsilon(0.3));
  CHECK(max_difference(first_step(slice, "matrix", gradient).view({3, 5}, 15), second) < 1e-5);
  CHECK(max_difference(first_step(flat, "weight", gradient).view({3, 5}, 15), second) < 1e-5);
  CHECK(max_difference(first_step(flat, "matrix", gradient).view({6, 5}),
                       first_step(slice, "matrix", gradient.view({6, 5}))) < 1e-5);

  const Array narrow(DType::float32, {3, 5});
  const Array wide(DType::float64, {3, 5});
  Optimizer both(slice, {{"a.matrix", variable(narrow)}, {"b.matrix", variable(wide)}});
  both.gradients()[1].assign(gradient.view({3, 5}, 15));
  both.step(1);
  CHECK(max_difference(wide, second) < 1e-5);
  CHECK(identical(narrow, Array(DType::float32, {3, 5})));
}

TEST_CASE("SOAP comes to move as far along each singular vector of a steady gradient") {
  Rng rng(2);
  const auto directions = [&](std::int64_t length) {
    return orthonormal_rows(constant(testing::random_array(rng, {2, 3, length})));
  };
  const Tensor left = pad(directions(7), 2, 5, 0);  // More rows without a gradient than the rank.
  const Tensor right = directions(6);
  // Well above Adam's epsilon, while their rounding errors are below it.
  const Tensor sizes = constant(Array({3, 1}, std::vector{1e-4, 1e-5, 2e-6}));
  const Array weight(DType::float64, {2, 12, 6});
  Optimizer optimizer({.type = "SOAP", .soap = {.precondition_rank = GENERATE(4, 256)}},
                      {{"weight", variable(weight)}});
  optimizer.step(0);  // With no gradient yet.
  optimizer.gradients()[0].assign(evaluate(matmul(left, sizes * right, {.a = true})));
  for (int step = 0; step < 400; ++step) optimizer.step(0);
  optimizer.step(1);
  CHECK(max_difference(weight, evaluate(-matmul(left, right, {.a = true}))) < 0.03);
}

TEST_CASE("SOAP starts as Adam, and leaves vectors to it") {
  Rng rng(3);
  const Array gradient = testing::random_array(rng, {2, 3, 5});
  const Array expected = first_step({}, "weight", gradient);
  CHECK(max_difference(first_step({.type = "SOAP"}, "weight", gradient), expected) < 1e-6);
  const OptimizerSettings narrow{.type = "SOAP", .soap = {.precondition_rank = 1}};
  CHECK(max_difference(first_step(narrow, "bias", gradient), expected) < 1e-12);
  CHECK(max_difference(first_step(narrow, "weight", gradient), expected) > 0.5);
}

TEST_CASE("the options of one optimizer are refused for another") {
  CHECK_FAILS(Optimizer({.soap = {.precondition_rank = 5}}, {}), "given options of SOAP");
  CHECK_FAILS(Optimizer({.muon = {.momentum = 0.5}}, {}), "given options of HybridMuon");
}

}  // namespace
}  // namespace deepwell
