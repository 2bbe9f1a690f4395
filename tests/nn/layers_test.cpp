#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <numbers>

#include "deepwell/graph/ops.h"
#include "deepwell/nn/mlp.h"
#include "deepwell/runtime/program.h"
#include "support/numbers.h"

namespace deepwell {
namespace {

double exact_silu(double x) { return x / (1 + std::exp(-x)); }

TEST_CASE("activations have their values, and finite slopes far from zero") {
  const std::map<std::string, double (*)(double)> exact{
      {"Tanh", [](double x) { return std::tanh(x); }},
      {"relu", [](double x) { return std::max(x, 0.0); }},
      {"relu6", [](double x) { return std::clamp(x, 0.0, 6.0); }},
      {"softplus", [](double x) { return x > 40 ? x : std::log1p(std::exp(x)); }},
      {"sigmoid", [](double x) { return 1 / (1 + std::exp(-x)); }},
      {"silu", exact_silu},
      {"silut:2",
       [](double x) {
         return x < 2 ? exact_silu(x) : exact_silu(2) + std::tanh(1.0907842487848955 * (x - 2));
       }},
      {"gelu",
       [](double x) {
         return x / 2 *
                (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
       }},
      {"none", [](double x) { return x; }}};
  const std::vector<double> points{-1000, -3, -0.5, 0, 0.5, 2.5, 7, 1000};
  const Tensor x = constant(Array({8}, points));
  for (const auto& [name, function] : exact) {
    INFO(name);
    std::vector<double> expected(points.size());
    std::ranges::transform(points, expected.begin(), function);
    const Tensor y = find_activation(name)(x);
    CHECK(testing::max_difference(evaluate(y).to_vector(), expected) < 1e-14);
    CHECK(std::isfinite(evaluate(sum(grad(y, x) + grad(grad(y, x), x))).item()));
  }
  CHECK(evaluate(grad(softplus(x), x)).to_vector()[3] == 0.5);
  for (const char* name : {"tan", "silut:x", "silut:1:2", ""}) CHECK_FALSE(find_activation(name));
}

TEST_CASE("each row goes through its own member of a family of layers") {
  Initializer initializer({});
  Dense layer({.inputs = 1, .outputs = 2, .family = 2, .residual = true, .timestep = true},
              find_activation("relu"), initializer);
  copy_state({{"weight", Array({2, 1, 2}, std::vector{1, 2, 3, -4})},
              {"bias", Array({2, 2}, std::vector{0, 1, 0, 0})},
              {"timestep", Array({2, 2}, std::vector{1, 10, 100, 1000})}},
             state_of(layer));
  const Tensor y = layer(constant(Array({2, 1}, std::vector{1.0, 2.0})),
                         constant(Array({2}, std::vector{1, 0})));
  CHECK(evaluate(y).to_vector() == std::vector<double>{301, 1, 4, 52});
  CHECK_THROWS(layer(zeros({2, 1}, DType::float64)));
}

TEST_CASE("a seed fixes a network's weights") {
  const auto first_weight = [](std::optional<std::int64_t> seed) {
    Initializer initializer({.seed = seed});
    Mlp network({.neuron = {4}}, {.inputs = 2}, initializer);
    return state_of(network).at("layers.0.weight");
  };
  CHECK(identical(first_weight(1), first_weight(1)));
  CHECK_FALSE(identical(first_weight(1), first_weight(2)));
  CHECK_FALSE(identical(first_weight(std::nullopt), first_weight(std::nullopt)));
}

TEST_CASE(
    "settings made in C++ are checked like an input, and a weak input takes the weights' dtype") {
  Initializer single({.precision = "float32"});
  CHECK_THROWS(Mlp({.neuron = {4}, .activation_function = "tahn"}, {.inputs = 1}, single));
  CHECK_THROWS(Initializer({.precision = "single"}));
  CHECK(Mlp({.neuron = {4}}, {.inputs = 1}, single)(broadcast(0.5, {3, 1})).dtype() ==
        DType::float32);
}

}  // namespace
}  // namespace deepwell
