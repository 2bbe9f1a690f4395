#include "deepwell/train/adam.h"

#include "deepwell/graph/ops.h"

namespace deepwell {

void Adam::update(OptimizerStep& step, const Trained& parameter, double decay) const {
  const Tensor& weight = parameter.weight;
  const Tensor& gradient = parameter.gradient;
  const Tensor mean = step.moment("mean", parameter);
  const Tensor mean_square = step.moment("mean_square", parameter);
  if (parameter.own.size() == 0) return;
  const Tensor new_mean = mean + (1 - beta1) * (gradient - mean);
  const Tensor new_square = mean_square + (1 - beta2) * (square(gradient) - mean_square);
  const Tensor direction = new_mean / (sqrt(new_square) * square_correction + epsilon);
  const Tensor kept = decay == 0 ? weight : weight * (1 - rate * decay);
  step.updates.push_back({mean, new_mean});
  step.updates.push_back({mean_square, new_square});
  step.updates.push_back({weight, kept - (rate * mean_correction) * direction});
}

}  // namespace deepwell
