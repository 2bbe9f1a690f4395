#pragma once

#include <optional>

#include "deepwell/nn/activation.h"
#include "deepwell/nn/initializer.h"

namespace deepwell {

/// activation(x W + b), optionally scaled by a learned timestep and added to x.
///
/// It may be a family of layers of one shape, such as one per element. Every parameter has the
/// member as its first axis, so the graph does not grow with the family.
class Dense final : public Module {
 public:
  struct Layout {
    std::int64_t inputs;
    std::int64_t outputs;
    std::int64_t family = 1;
    /// Whether x is added, twice over if there are twice as many outputs.
    bool residual = false;
    bool timestep = false;
    bool bias = true;
    /// Of the initial weights. By default 1 / inputs, which keeps the scale of what is given.
    std::optional<double> variance;
  };

  static bool can_be_residual(std::int64_t inputs, std::int64_t outputs) {
    return outputs == inputs || outputs == 2 * inputs;
  }

  /// Without an activation the layer is linear.
  Dense(const Layout& layout, Activation activation, Initializer& initializer);

  /// x is [row, inputs], and sets the precision unless it is weak. Row e goes through layer
  /// member[e] of the family.
  Tensor operator()(const Tensor& x, const Tensor& member = {}) const;

  /// Outputs `begin` to `end` - 1 of a lone, linear layer, without computing the others.
  Tensor outputs(const Tensor& x, std::int64_t begin, std::int64_t end) const;

  void visit(Visitor& visitor) override;

 private:
  Layout layout_;
  Activation activation_;
  Parameter weight_;                          // [member, inputs, outputs]
  std::optional<Parameter> bias_, timestep_;  // [member, outputs]
};

enum class Bias : std::uint8_t { with, without };

/// A linear layer for the inside of a deep model. Its weights have variance 1 / (inputs + outputs),
/// which the hyperparameters of the published models assume.
Dense linear_layer(std::int64_t inputs, std::int64_t outputs, Initializer& initializer,
                   Bias bias = Bias::with);

struct MlpSettings {
  Integers neuron;
  bool resnet_dt = false;
  std::string activation_function = "tanh";

  void declare(Options& options);
};

/// Declares a list of the widths of layers.
void declare_widths(Options& options, std::string_view key, Integers& widths,
                    std::string_view help);

struct MlpShape {
  std::int64_t inputs;
  /// The width of a last, linear layer, if there is one.
  std::optional<std::int64_t> outputs;
  std::int64_t family = 1;
  Bias bias = Bias::with;
};

/// A stack of Dense layers. A hidden layer is residual if it keeps or doubles the width.
class Mlp final : public Module {
 public:
  Mlp(const MlpSettings& settings, const MlpShape& shape, Initializer& initializer);

  Tensor operator()(const Tensor& x, const Tensor& member = {}) const;

  void visit(Visitor& visitor) override { visitor("layers", layers_); }
  std::vector<Dense>& layers() { return layers_; }

 private:
  std::vector<Dense> layers_;
};

}  // namespace deepwell
