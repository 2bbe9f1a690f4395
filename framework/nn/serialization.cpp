#include "deepwell/nn/serialization.h"

#include "deepwell/nn/mlp.h"

namespace deepwell {
namespace {

struct RegisteredMlp final : ModuleSettings {
  MlpSettings network;
  WeightSettings weights;
  std::int64_t inputs = 1;
  std::optional<std::int64_t> outputs;

  void declare(Options& options) override {
    options.required("inputs", inputs, "The width of the input.");
    options("outputs", outputs, "The width of a last, linear layer, if there is one.");
    network.declare(options);
    weights.declare(options);
  }

  std::unique_ptr<Module> build() const override {
    Initializer initializer(weights);
    return std::make_unique<Mlp>(network, MlpShape{inputs, outputs}, initializer);
  }
};

}  // namespace

Registry<ModuleSettings>& ModuleSettings::registry() {
  static auto registry = Registry<ModuleSettings>().add<RegisteredMlp>("mlp");
  return registry;
}

}  // namespace deepwell
