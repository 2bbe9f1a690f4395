#pragma once

#include "deepwell/base/options.h"
#include "deepwell/base/random.h"
#include "deepwell/nn/activation.h"
#include "deepwell/nn/module.h"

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
    /// Whether x is added, which needs as many outputs as inputs, or twice as many.
    bool residual = false;
    bool timestep = false;
  };

  /// Without an activation the layer is linear.
  Dense(const Layout& layout, Activation activation, DType dtype, Rng& rng);

  /// x is [row, inputs], and sets the precision unless it is weak. Row e goes through layer
  /// member[e] of the family.
  Tensor operator()(const Tensor& x, const Tensor& member = {}) const;

  void visit(Visitor& visitor) override;

 private:
  Layout layout_;
  Activation activation_;
  Parameter weight_;                   // [member, inputs, outputs]
  Parameter bias_;                     // [member, outputs]
  std::optional<Parameter> timestep_;  // [member, outputs]
};

struct MlpSettings {
  Integers neuron;
  bool resnet_dt = false;
  std::string activation_function = "tanh";
  std::string precision = "default";
  std::optional<std::int64_t> seed;

  void declare(Options& options);
  /// What the network computes in.
  DType dtype() const;
};

struct MlpShape {
  std::int64_t inputs;
  /// The width of a last, linear layer, if there is one.
  std::optional<std::int64_t> outputs;
  std::int64_t family = 1;
  /// Sets networks apart that are given the same seed.
  std::uint64_t stream = 0;
};

/// A stack of Dense layers. A hidden layer is residual if it keeps or doubles the width.
class Mlp final : public Module {
 public:
  Mlp(const MlpSettings& settings, const MlpShape& shape);

  Tensor operator()(const Tensor& x, const Tensor& member = {}) const;

  void visit(Visitor& visitor) override { visitor("layers", layers_); }
  std::vector<Dense>& layers() { return layers_; }

 private:
  std::vector<Dense> layers_;
};

}  // namespace deepwell
