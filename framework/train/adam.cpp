#include "deepwell/train/adam.h"

#include <cmath>
#include <map>

#include "deepwell/graph/ops.h"

namespace deepwell {

void AdamSettings::declare(Options& options) {
  options("type", type, "The optimizer.");
  options.check_one_of("type", type, {"Adam"});
  options("adam_beta1", adam_beta1, "The decay of the mean gradient.");
  options.check(adam_beta1 >= 0 && adam_beta1 < 1, "adam_beta1", "must be at least 0 and below 1");
  options("adam_beta2", adam_beta2, "The decay of the mean squared gradient.");
  options.check(adam_beta2 >= 0 && adam_beta2 < 1, "adam_beta2", "must be at least 0 and below 1");
  options("weight_decay", weight_decay, "This multiple of each weight is added to its gradient.");
  options.check(weight_decay >= 0, "weight_decay", "must not be negative");
}

Adam::Adam(const AdamSettings& settings, const std::vector<NamedVariable>& parameters)
    : settings_(settings), state_{{"steps", steps_}} {
  constexpr double kEpsilon = 1e-8;
  allocate_gradients(parameters);
  const Tensor step_size = cast(variable(step_size_), {DType::float64, true});
  const Tensor square_correction = cast(variable(square_correction_), {DType::float64, true});

  std::vector<Update> updates;
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    const auto& [path, weight] = parameters[index];
    const auto moment = [&](const std::string& name) {
      return variable(state_[name + path] = Array(weight.dtype(), weight.shape().dims()));
    };
    const Tensor mean = moment("mean.");
    const Tensor mean_square = moment("mean_square.");
    Tensor gradient = variable(gradients_[index]);
    if (settings.weight_decay != 0) gradient = gradient + settings.weight_decay * weight;

    const Tensor new_mean = mean + (1 - settings.adam_beta1) * (gradient - mean);
    const Tensor new_square =
        mean_square + (1 - settings.adam_beta2) * (square(gradient) - mean_square);
    const Tensor direction = new_mean / (sqrt(new_square) * square_correction + kEpsilon);
    updates.push_back({mean, new_mean});
    updates.push_back({mean_square, new_square});
    updates.push_back({weight, weight - step_size * direction});
  }
  update_.emplace(Tensors{}, updates);
}

void Adam::allocate_gradients(const std::vector<NamedVariable>& parameters) {
  std::map<DType, std::int64_t> sizes;
  for (const auto& [path, weight] : parameters)
    sizes[weight.dtype()] += weight.shape().count().value();
  gradients_.resize(parameters.size());
  for (const auto& [dtype, size] : sizes) {
    const Array& flat = flat_gradients_.emplace_back(dtype, Dims{size});
    std::int64_t offset = 0;
    for (std::size_t index = 0; index < parameters.size(); ++index) {
      const Tensor& weight = parameters[index].variable;
      if (weight.dtype() != dtype) continue;
      gradients_[index] = flat.view(weight.shape().dims(), offset);
      offset += gradients_[index].size();
    }
  }
}

void Adam::step(double learning_rate) {
  // Both moments start at zero, which these factors correct for.
  const auto steps = static_cast<double>(++steps_.as<std::int64_t>()[0]);
  step_size_.as<double>()[0] = learning_rate / (1 - std::pow(settings_.adam_beta1, steps));
  square_correction_.as<double>()[0] = 1 / std::sqrt(1 - std::pow(settings_.adam_beta2, steps));
  update_->run();
}

}  // namespace deepwell
