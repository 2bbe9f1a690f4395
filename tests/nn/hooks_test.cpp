#include "deepwell/nn/hooks.h"

#include <algorithm>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <nlohmann/json.hpp>

#include "deepwell/graph/ops.h"
#include "deepwell/graph/projections.h"
#include "deepwell/nn/mlp.h"
#include "deepwell/nn/tuning.h"
#include "deepwell/runtime/program.h"
#include "support/errors.h"
#include "support/numbers.h"

namespace deepwell {
namespace {

using testing::max_difference;
using testing::random_array;
using Paths = std::vector<std::string>;

/// It has state of every kind, and derives from nothing.
struct Shift {
  Parameter amount{Array::scalar(1.0F)};
  Parameter times = Parameter::buffer(Array::scalar(std::int64_t{2}));
  Parameter enabled = Parameter::buffer(Array::scalar(true));

  Tensor operator()(const Tensor& value) const {
    return select(enabled.value(), value + amount.value() * cast(times.value(), value.dtype()),
                  value);
  }
  void visit(Visitor& visitor) {
    visitor("amount", amount);
    visitor("times", times);
    visitor("enabled", enabled);
  }
};

struct Square {
  Tensor operator()(const Tensor& value) const { return square(value); }
  void visit(Visitor& /*visitor*/) {}
};

struct Holder : Module {
  explicit Holder(const Array& value) : weight(value) {}
  void visit(Visitor& visitor) override {
    visitor("weight", weight);
    visitor("twin", twin);
  }
  Parameter weight;
  std::optional<Parameter> twin;
};

Mlp network() {
  Initializer initializer({.seed = 1});
  return {{.neuron = {5, 4}}, {.inputs = 3, .outputs = 1, .family = 2}, initializer};
}

void tune(Module& module, std::string_view json) {
  TuningSettings settings;
  Options::read(Json::parse(json), [&](Options& options) { settings.declare(options); });
  settings.apply(module);
}

Paths trainable(Module& module) {
  Paths paths;
  for (const auto& [path, weight] : trainable_variables(module)) paths.push_back(path);
  return paths;
}

TEST_CASE("hooks stack on a parameter of any rank, and can be found, removed and merged") {
  const Dims dims = GENERATE(Dims{}, Dims{1}, Dims{1, 1, 1, 1, 1});
  Holder holder(Array(dims, std::vector{3.0F}));
  Parameter& weight = holder.weight;
  weight.reparameterize("shift", Shift());
  weight.reparameterize("square", Square());
  CHECK(evaluate(weight.value()).item() == 25);
  CHECK(weight.find_hook<LowRank>() == nullptr);
  weight.find_hook<Shift>()->times.array().assign(Array::scalar(1));
  CHECK(evaluate(weight.value()).item() == 16);
  CHECK_FAILS(weight.reparameterize("square", Square()), "a name of its own");

  weight.remove_hook("square");
  CHECK_FAILS(weight.remove_hook("square"), "no hook 'square'");
  merge_hooks(holder);
  CHECK(weight.hooks().empty());
  CHECK(identical(weight.array(), Array(dims, std::vector{4.0F})));
}

TEST_CASE("saving, casting and cloning reach a hook's state like any other") {
  Holder holder(Array::scalar(3.0F));
  holder.weight.reparameterize("shift", Shift());
  CHECK(trainable(holder) == Paths{"weight", "weight.shift.amount"});

  Holder clone = holder;
  map_parameters(clone,
                 [](const std::string&, const Parameter& old) { return old.array().clone(); });
  cast_parameters(clone, DType::float64);
  const State state = state_of(clone);
  CHECK(state.at("weight.shift.amount").dtype() == DType::float64);
  CHECK(state.at("weight.shift.times").dtype() == DType::int64);
  state.at("weight.shift.enabled").assign(Array::scalar(false));
  CHECK(evaluate(clone.weight.value()).item() == 3);
  CHECK(evaluate(holder.weight.value()).item() == 5);
  copy_state(state, state_of(holder));
  CHECK(evaluate(holder.weight.value()).item() == 3);
}

TEST_CASE("a hook that changes the shape is refused") {
  struct Total {
    Tensor operator()(const Tensor& value) const { return sum(value); }
    void visit(Visitor& /*visitor*/) {}
  };
  Parameter weight(Array(DType::float64, {2}));
  CHECK_FAILS(weight.reparameterize("total", Total()), "the hook total turns [2] into []");
  CHECK(weight.hooks().empty());
}

TEST_CASE("tied weights share their hook, and are still tied once it is merged") {
  Rng rng(1);
  Holder holder(random_array(rng, {3, 2}));
  holder.twin = holder.weight;
  tune(holder, R"({"reparameterize": [{"type": "lora", "match": "*", "rank": 1}]})");
  CHECK(trainable(holder) == Paths{"weight.lora.down", "weight.lora.up"});
  state_of(holder).at("twin.lora.up").as<double>()[0] = 1;
  const Array expected = evaluate(holder.weight.value());
  CHECK_FALSE(identical(expected, holder.weight.array()));
  merge_hooks(holder);
  CHECK(identical(expected, holder.weight.array()));
  CHECK(holder.twin->stored().id() == holder.weight.stored().id());
}

TEST_CASE("lora, dora and weight_norm start as no change, also on weights that are zero") {
  const std::string kind = GENERATE("lora", "dora", "weight_norm");
  Rng rng(2);
  for (const Array& value : {random_array(rng, {2, 3, 5, 4}), Array(DType::float32, {3, 2})}) {
    Holder holder(value);
    tune(holder, fmt::format(R"({{"reparameterize": [{{"type": "{}", "match": "*"}}]}})", kind));
    CHECK(identical(evaluate(holder.weight.value()), value));
    const Tensors gradients =
        grad(square(holder.weight.value()), variables_of(trainable_variables(holder)));
    for (const Array& gradient : Program(gradients).run())
      CHECK(max_difference(gradient, gradient) == 0);
  }
}

TEST_CASE("each hook computes its formula") {
  Initializer initializer({.seed = 1});
  const Array value({2, 2}, std::vector{3.0, 0.0, 4.0, -2.0});
  const auto result = [&](const auto& hook) { return evaluate(hook(variable(value))).to_vector(); };

  const LowRank lora(value, 1, /*alpha=*/2, initializer);
  lora.down.array().assign(Array({2, 1}, std::vector{1.0, 0.0}));
  lora.up.array().assign(Array({1, 2}, std::vector{-1.5, 0.75}));
  CHECK(result(lora) == std::vector{0.0, 1.5, 4.0, -2.0});
  const WeightNorm norm(value);
  CHECK(norm.magnitude.array().to_vector() == std::vector{5.0, 2.0});
  CHECK(max_difference(result(DecomposedLowRank{lora, norm}), std::vector{0.0, 1.2, 5.0, -1.6}) <
        1e-15);
  CHECK(result(PruningMask(value, 0.5)) == std::vector{3.0, 0.0, 4.0, 0.0});

  const double largest = std::sqrt((29 + std::sqrt(29 * 29 - 4 * 36)) / 2);
  CHECK(std::abs(result(SpectralNorm(value, 2, initializer))[0] - 3 * 2 / largest) < 1e-14);
}

TEST_CASE("a spectral norm follows each matrix of a batch as it changes") {
  Holder holder(Array({2, 2, 2}, std::vector<double>{2, 0, 0, 1, 1, 0.5, 0.5, 1}));
  tune(holder, R"({"reparameterize": [{"type": "spectral_norm", "match": "*"}]})");
  holder.weight.array().assign(Array({2, 2, 2}, std::vector<double>{2, 2, 2, 2, 1, 0, 0, 4}));
  Program advance({}, hook_updates(holder));
  for (int step = 0; step < 20; ++step) advance.run();
  CHECK(max_difference(evaluate(holder.weight.value()).to_vector(),
                       std::vector{0.5, 0.5, 0.5, 0.5, 0.25, 0.0, 0.0, 1.0}) < 1e-14);
  CHECK(state_of(holder).at("weight.spectral_norm.iterations").item() == 120);
}

TEST_CASE("what trains is chosen apart from what is attached") {
  Mlp mlp = network();
  tune(mlp,
       R"({"reparameterize": [{"type": "lora", "match": ["layers.0.weight", "layers.[01].weight"]},
                                   {"type": "lora", "match": "layers.1.weight"}],
                "freeze": ["layers.*", "*.lora.down"], "unfreeze": ["layers.1.weight", "*2.bias"]})");
  CHECK(trainable(mlp) == Paths{"layers.0.weight.lora.up", "layers.1.weight",
                                "layers.1.weight.lora.up", "layers.1.weight.lora2.down",
                                "layers.1.weight.lora2.up", "layers.2.bias"});
  CHECK(state_of(mlp).at("layers.0.weight.lora.down").dims() == Dims{2, 3, 8});
}

TEST_CASE("a pattern that matches nothing is an error that shows near paths") {
  Mlp mlp = network();
  CHECK_FAILS(
      tune(mlp, R"({"freeze": ["layer.1.weigth"]})"),
      "freeze: the pattern 'layer.1.weigth' matches no weight. Near paths are layers.1.weight,");
  CHECK_FAILS(tune(mlp, R"({"reparameterize": [{"type": "lora"}]})"),
              "reparameterize.0.match is missing");
  Holder vector(Array(DType::float64, {3}));
  CHECK_FAILS(tune(vector, R"({"reparameterize": [{"type": "lora", "match": "*"}]})"),
              "lora fits none of the weights that '*' matches, such as weight [3]");
}

TEST_CASE("the gradient of a thin adapter needs no product of the size of its weight") {
  Initializer initializer({.seed = 1});
  Dense layer({.inputs = 40, .outputs = 50}, nullptr, initializer);
  tune(layer, R"({"reparameterize": [{"type": "lora", "match": "weight", "rank": 2}]})");
  Rng rng(3);
  state_of(layer).at("weight.lora.up").assign(random_array(rng, {1, 2, 50}));
  const Tensor y = tanh(layer(constant(random_array(rng, {7, 40}))));
  const Tensors weights = variables_of(trainable_variables(layer));
  Program plain(grad(y, weights));
  Program thin(grad(rewrite({y}, early_projections())[0], weights));
  for (const Buffer& buffer : thin.schedule().buffers) {
    CHECK((buffer.kind == Buffer::Kind::stored || buffer.tensor.shape().count().value() < 2000));
  }
  for (std::size_t index = 0; index < weights.size(); ++index) {
    CHECK(max_difference(thin.run()[index], plain.run()[index]) < 1e-13);
  }
}

}  // namespace
}  // namespace deepwell
