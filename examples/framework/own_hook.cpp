// A reparameterization from outside the library. A network learns one curve, and is then tuned to
// another through a gain on each output of its layers, while its weights stay frozen.

#include <fmt/format.h>

#include <cstdlib>
#include <exception>
#include <nlohmann/json.hpp>

#include "deepwell/graph/ops.h"
#include "deepwell/nn/mlp.h"
#include "deepwell/nn/tuning.h"
#include "deepwell/runtime/program.h"
#include "deepwell/train/optimizer.h"

namespace {

using namespace deepwell;

/// This is all that a hook needs: `parameter.reparameterize("gain", OutputGain{...})` attaches it.
struct OutputGain {
  Parameter gain;  // [outputs]

  Tensor operator()(const Tensor& weight) const { return weight * gain.value(); }
  void visit(Visitor& visitor) { visitor("gain", gain); }
};

/// This lets a configuration ask for it.
struct OutputGainSettings final : Reparameterizer {
  bool accepts(std::string_view /*path*/, const Dims& dims) const override {
    return dims.rank() >= 2;
  }
  Hook make(std::string name, const Array& value, Initializer& initializer) const override {
    return {std::move(name), OutputGain{initializer.filled({Shape(value.dims())[-1].value()}, 1)}};
  }
};

/// Fits the trainable parameters to amplitude × sin(3x), and returns the mean squared error.
double fit(Mlp& network, double amplitude) {
  const Tensor x = column(iota(41) * 0.05 - 1);
  const Tensor loss = mean(square(network(x) - amplitude * sin(3 * x)));
  const std::vector<NamedVariable> weights = trainable_variables(network);
  Program gradients(grad(loss, variables_of(weights)));
  Optimizer adam({}, weights);
  std::vector<Array> results = adam.gradients();
  for (int step = 0; step < 2000; ++step) {
    gradients.run({}, results);
    adam.step(step < 1500 ? 0.01 : 0.001);
  }
  return evaluate(loss).item();
}

}  // namespace

int main() try {
  Reparameterizer::registry().add<OutputGainSettings>("gain");
  Initializer initializer({.seed = 1});
  Mlp network({.neuron = {16, 16}}, {.inputs = 1, .outputs = 1}, initializer);
  fmt::print("all weights, on sin(3x): {:.1e}\n", fit(network, 1));

  TuningSettings tuning;
  Options::read(Json::parse(R"({"reparameterize": [{"type": "gain", "match": "*.weight"}],
                                "freeze": ["*"]})"),
                [&](Options& options) { tuning.declare(options); });
  tuning.apply(network);
  for (const auto& [path, weight] : trainable_variables(network)) fmt::print("  {}\n", path);
  const double error = fit(network, 2);
  fmt::print("those alone, on 2 sin(3x): {:.1e}\n", error);

  merge_hooks(network);
  return error < 1e-2 ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return EXIT_FAILURE;
}
