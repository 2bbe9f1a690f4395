#include "deepwell/potential/fitting/gated.h"

#include <algorithm>
#include <utility>

namespace deepwell {
namespace {

class GatedFitting final : public Fitting {
 public:
  GatedFitting(const GatedFittingSettings& settings, const FittingContext& context)
      : inputs_(settings, context.width),
        activation_(find_activation(settings.network.activation_function)),
        type_bias_(Parameter::buffer(Array(DType::float64, {context.type_count, 1}))) {
    Initializer initializer(settings.weights, /*stream=*/1);
    std::int64_t inputs = inputs_.width();
    for (const std::int64_t given : settings.network.neuron) {
      const std::int64_t width = given > 0 ? given : gated_width(inputs_.width());
      layers_.push_back(linear_layer(std::exchange(inputs, width), 2 * width, initializer));
    }
    layers_.push_back(linear_layer(inputs, 1, initializer, Bias::without));
  }

  Tensor operator()(const Batch& batch, const Description& description) const override {
    Tensor x = inputs_(batch, description.scalars);
    for (std::size_t index = 0; index + 1 < layers_.size(); ++index) {
      const Tensor both = layers_[index](x);
      const std::int64_t width = both.extent(1).value() / 2;
      x = slice(both, 1, 0, width) * activation_(slice(both, 1, width, 2 * width));
    }
    return cast(layers_.back()(x), DType::float64) + gather(type_bias_.value(), batch.atom_type);
  }

  void calibrate(const Batch& batch, Survey survey, double least_deviation) override {
    inputs_.calibrate(batch, survey, least_deviation);
  }

  void visit(Visitor& visitor) override {
    visitor("layers", layers_);
    inputs_.visit(visitor);
    visitor("type_bias", type_bias_);
  }

 private:
  FittingInputs inputs_;
  Activation activation_;
  std::vector<Dense> layers_;
  Parameter type_bias_;  // [type, 1]. It is never trained, and only imported models have one.
};

}  // namespace

GatedFittingSettings::GatedFittingSettings() {
  network = {.neuron = {0}, .activation_function = "silu"};
  weights.precision = "float32";
}

void GatedFittingSettings::declare(Options& options) {
  options("neuron|n_neuron", network.neuron,
          "The widths of the hidden layers. 0 derives one from the width of the input.");
  options.check(
      std::ssize(network.neuron) <= kMaxLayers &&
          std::ranges::all_of(network.neuron,
                              [](auto width) { return width >= 0 && width <= kMaxWidth; }),
      "neuron", fmt::format("takes up to {} widths from 0 to {}", kMaxLayers, kMaxWidth));
  options("resnet_dt", network.resnet_dt, "Kept for DeePMD-kit. No layer is residual.");
  declare_activation(options, network.activation_function);
  declare_inputs(options);
  options.refuse("atom_ener", "[]");
  options.refuse("case_film_embd", "false");
}

std::unique_ptr<Fitting> GatedFittingSettings::build(const FittingContext& context) const {
  if (!context.mixes_types) throw Error("the head dpa4_ener needs a descriptor that embeds types");
  auto fitting = std::make_unique<GatedFitting>(*this, context);
  // As in DeePMD-kit, one frozen layer freezes them all.
  const auto* by_layer = std::get_if<std::vector<bool>>(&trainable);
  set_trainable(*fitting, by_layer != nullptr ? std::ranges::count(*by_layer, false) == 0
                                              : std::get<bool>(trainable));
  return fitting;
}

}  // namespace deepwell
