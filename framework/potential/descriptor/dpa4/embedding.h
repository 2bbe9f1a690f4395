#pragma once

#include "deepwell/nn/activation.h"
#include "deepwell/potential/descriptor/dpa4/layers.h"
#include "deepwell/potential/descriptor/dpa4/settings.h"
#include "deepwell/potential/descriptor/dpa4/wigner.h"

namespace deepwell::dpa4 {

/// What all blocks know of the edges. A message goes from the neighbour to the centre.
struct Geometry {
  Edges edges;
  /// Of frames whose z axis is the edge.
  WignerRows rows;
  Tensor envelope, log_envelope;  // [edge, 1]
  /// [atom, 1]: 1 / √(a smooth count of its neighbours).
  Tensor count_scale;
  /// An edge has radial features [degree, channel], which are the product of these two. Most uses
  /// project them further, and then only the weights need be that wide.
  Tensor radial;          // [edge, width]
  Tensor radial_weights;  // [width, degree, channel]
};

/// Scales and shifts an atom's first scalars by a summary of its neighbours, like that of se_e2_a.
class EnvironmentSeed final : public Module {
 public:
  EnvironmentSeed(const Dpa4Settings& settings, std::int64_t type_count, Initializer& initializer);

  /// `basis` is [edge, n_radial], and `rows` is [edge, 4]: 1 and the direction, times envelope / r.
  Tensor operator()(const Tensor& scalars, const Geometry& geometry, const Tensor& basis,
                    const Tensor& rows) const;
  void visit(Visitor& visitor) override;

 private:
  struct Widths;
  EnvironmentSeed(const Dpa4Settings& settings, std::int64_t type_count, const Widths& widths,
                  Initializer& initializer);

  Activation activation_;
  std::int64_t axes_;
  Parameter basis_in_, basis_out_, types_, hidden_, embedding_, output_;
  Parameter log_scale_, log_shift_;  // [1]
  std::optional<Parameter> scale_norm_, shift_norm_;
};

/// Gives atoms and edges their first features.
class Embedding final : public Module {
 public:
  Embedding(const Dpa4Settings& settings, std::int64_t type_count, Initializer& initializer);

  std::pair<Features, Geometry> operator()(const Edges& edges) const;
  void visit(Visitor& visitor) override;

 private:
  /// [atom, channel]
  Tensor embed_atoms(const Batch& batch) const;
  /// [edge, n_radial]
  Tensor radial_basis(const Tensor& length) const;

  struct ChargeAndSpin {
    Parameter charges, spins, matrix, bias;
  };

  Dpa4Settings settings_;
  Activation activation_;
  Parameter types_;
  std::optional<ChargeAndSpin> charge_and_spin_;
  Parameter frequencies_;  // [1, n_radial]; the centres of a gaussian basis.
  std::vector<Parameter> radial_layers_, radial_norms_;
  std::optional<EnvironmentSeed> seed_;
};

}  // namespace deepwell::dpa4
