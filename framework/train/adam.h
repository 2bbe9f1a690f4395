#pragma once

#include <optional>

#include "deepwell/base/options.h"
#include "deepwell/nn/module.h"
#include "deepwell/runtime/program.h"

namespace deepwell {

struct AdamSettings {
  std::string type = "Adam";
  double adam_beta1 = 0.9;
  double adam_beta2 = 0.999;
  double weight_decay = 0;

  void declare(Options& options);
};

/// Adam (Kingma and Ba, 2015). The update is tensor code, which the runtime fuses into one pass
/// over each parameter, in place.
class Adam {
 public:
  Adam(const AdamSettings& settings, const std::vector<NamedVariable>& parameters);

  /// Where step() reads the gradients, one for each parameter: let a Program write into these.
  const std::vector<Array>& gradients() const { return gradients_; }
  /// The same memory, as one flat array for each dtype.
  const std::vector<Array>& flat_gradients() const { return flat_gradients_; }

  void step(double learning_rate);

  /// The moments and the count of steps. These are the optimizer's own arrays.
  const State& state() const { return state_; }

 private:
  void allocate_gradients(const std::vector<NamedVariable>& parameters);

  AdamSettings settings_;
  std::vector<Array> gradients_, flat_gradients_;
  Array steps_ = Array::scalar(std::int64_t{0});
  Array step_size_ = Array::scalar(0.0);
  Array square_correction_ = Array::scalar(0.0);
  State state_;
  std::optional<Program> update_;
};

}  // namespace deepwell
