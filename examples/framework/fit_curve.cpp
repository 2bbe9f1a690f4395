// The framework without any atoms: fits a network to sin(3x) and to its slope.

#include <fmt/format.h>

#include <cstdlib>
#include <exception>

#include "deepwell/graph/ops.h"
#include "deepwell/nn/mlp.h"
#include "deepwell/runtime/program.h"
#include "deepwell/train/optimizer.h"

int main() try {
  using namespace deepwell;
  Initializer initializer({.precision = "float32", .seed = 1});
  Mlp network({.neuron = {32, 32}}, {.inputs = 1, .outputs = 1}, initializer);

  const Tensor x = input("x", DType::float32, {Extent::symbol("points"), 1});
  const Tensor y = network(x);
  const Tensor loss = mean(square(y - sin(3 * x))) + mean(square(grad(y, x) - 3 * cos(3 * x)));

  const std::vector<NamedVariable> weights = trainable_variables(network);
  Tensors outputs = grad(loss, variables_of(weights));
  outputs.push_back(loss);
  Program program(outputs);

  Optimizer adam({}, weights);
  std::vector<Array> results = adam.gradients();  // The program writes straight into these.
  Feeds feeds;
  Rng rng(1);
  for (int step = 0; step < 3000; ++step) {
    for (float& point : feeds.reset<float>("x", {64, 1}))
      point = static_cast<float>(rng.uniform(-1, 1));
    program.run(feeds, results);
    adam.step(step < 2000 ? 0.01 : 0.001);
  }
  fmt::print("loss: {:.1e}\n", results.back().item());
  return results.back().item() < 1e-2 ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return EXIT_FAILURE;
}
