#pragma once

#include "deepwell/graph/leaves.h"
#include "deepwell/nn/module.h"
#include "deepwell/runtime/program.h"

namespace deepwell {

/// A parameter, and the gradient that it is to follow.
struct Trained {
  std::string path;
  Tensor weight;
  Tensor gradient;
};

/// One step of an optimizer, as its rules write it in tensor code.
struct OptimizerStep {
  /// A variable that lasts from step to step, and is saved under that name.
  Tensor remember(const std::string& name, Array initial) {
    return variable(state[name] = std::move(initial));
  }
  /// The same, starting as zeros like the parameter.
  Tensor moment(const std::string& name, const Trained& parameter) {
    return remember(name + "." + parameter.path,
                    Array(parameter.weight.dtype(), parameter.weight.shape().dims()));
  }

  State state;
  std::vector<Update> updates;
};

}  // namespace deepwell
