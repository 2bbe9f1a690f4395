#include "deepwell/train/adam.h"

#include "deepwell/graph/ops.h"

namespace deepwell {

void Adam::update(OptimizerStep& step, const Trained& parameter, double decay) const {
  const Moments moments{step.moment("mean", parameter), step.moment("mean_square", parameter)};
  if (parameter.own.size() == 0) return;
  move(step, parameter.weight, direction(step, moments, parameter.gradient), decay);
}

Tensor Adam::direction(OptimizerStep& step, const Moments& moments, const Tensor& gradient) const {
  const auto& [mean, mean_square] = moments;
  const Tensor new_mean = mean + (1 - beta1) * (gradient - mean);
  const Tensor new_square = mean_square + (1 - beta2) * (square(gradient) - mean_square);
  step.updates.push_back({mean, new_mean});
  step.updates.push_back({mean_square, new_square});
  return new_mean / (sqrt(new_square) * square_correction + epsilon);
}

void Adam::move(OptimizerStep& step, const Tensor& weight, const Tensor& direction,
                double decay) const {
  const Tensor kept = decay == 0 ? weight : weight * (1 - rate * decay);
  step.updates.push_back({weight, kept - (rate * mean_correction) * direction});
}

}  // namespace deepwell
