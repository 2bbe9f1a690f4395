#pragma once

#include "deepwell/graph/ops.h"
#include "deepwell/nn/initializer.h"

// DPA-4's parameters have DeePMD-kit's names and shapes, because HybridMuon treats each by both.

namespace deepwell::dpa4 {

/// What an atom carries: for each degree l from 0 on, [atom, 2l + 1, channel].
using Features = Tensors;

inline std::int64_t top_degree(const Features& x) { return std::ssize(x) - 1; }
inline Features up_to(const Features& x, std::int64_t degree) {
  return {x.begin(), x.begin() + degree + 1};
}
/// Adds `change` to the degrees that it has.
Features added(Features x, const Features& change);
/// [atom, channel]: degree 0.
Tensor scalars_of(const Features& x);
/// Joins all axes but the first.
Tensor flat_rows(const Tensor& x);
/// [row, width] as [row, 1, width], which broadcasts over a middle axis.
Tensor for_each_row(const Tensor& x);

/// One of several equal parts.
struct Share {
  std::int64_t index = 0;
  std::int64_t count = 1;

  Tensor of(const Tensor& x, int axis) const;
  Features of_channels(Features x) const;
};

/// A weak constant.
Tensor identity_matrix(std::int64_t size);

/// Keeps lengths, mean squares and sums of weights away from zero.
constexpr double kEpsilon = 1e-7;

/// These two work along the last axis.
Tensor rms_normalized(const Tensor& x, const Tensor& scale);
Tensor softmax(const Tensor& x);

/// [..., inputs, outputs] with variance 1 / (inputs + outputs).
Parameter balanced_weights(const Dims& dims, Initializer& initializer);
/// [..., inputs, outputs], uniform within ± 1 / √inputs.
Parameter uniform_weights(const Dims& dims, Initializer& initializer);
/// For gates and logits, which start almost undecided.
inline Parameter faint_weights(const Dims& dims, Initializer& initializer) {
  return initializer.normal(dims, 0, 0.01);
}

/// Mixes channels, with one matrix for each degree.
class DegreeLinear final : public Module {
 public:
  /// [degree, inputs, outputs]
  explicit DegreeLinear(Parameter weight) : weight_(std::move(weight)) {}

  Tensor matrix(std::int64_t degree) const;
  /// Features with fewer channels meet the first rows alone.
  Features operator()(Features x) const;
  void visit(Visitor& visitor) override { visitor("degree_weight", weight_); }

 private:
  Parameter weight_;
};

/// Centres the scalars, and divides by a root mean square in which all degrees count alike.
class EquivariantNorm final : public Module {
 public:
  EquivariantNorm(std::int64_t degree, std::int64_t channels, double epsilon,
                  const Initializer& initializer);

  Features operator()(Features x) const;
  void visit(Visitor& visitor) override;

 private:
  double epsilon_;
  Parameter scale_;  // [degree, 1, channel]
  Parameter bias_;   // [1, channel]
};

}  // namespace deepwell::dpa4
