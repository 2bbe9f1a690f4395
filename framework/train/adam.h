#pragma once

#include "deepwell/train/optimizer_step.h"

namespace deepwell {

/// Adam (Kingma and Ba, 2015). The runtime fuses it into one pass over each parameter, in place.
struct Adam {
  /// Adds the parameter's updates. `decay` is AdamW's: it shrinks the weight, past the moments.
  void update(OptimizerStep& step, const Trained& parameter, double decay) const;

  /// Its two halves: advancing the moments, and moving the weight along what that returns.
  struct Moments {
    Tensor mean, mean_square;
  };
  Tensor direction(OptimizerStep& step, const Moments& moments, const Tensor& gradient) const;
  void move(OptimizerStep& step, const Tensor& weight, const Tensor& direction, double decay) const;

  double beta1, beta2, epsilon;
  Tensor rate;
  /// Both moments start at zero. These factors correct the mean, and the root of the mean square.
  Tensor mean_correction, square_correction;
};

}  // namespace deepwell
