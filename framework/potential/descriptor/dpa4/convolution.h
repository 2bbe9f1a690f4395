#pragma once

#include "deepwell/potential/descriptor/dpa4/atom_networks.h"
#include "deepwell/potential/descriptor/dpa4/edge_networks.h"

namespace deepwell::dpa4 {

/// The weight of a message is the product of these two.
struct MessageWeights {
  Tensor per_edge;  // [edge, head]
  Tensor per_atom;  // [atom, head]
};

/// A softmax over an atom's neighbours and over one learned entry that sends nothing. Edges fade
/// from it with the square of their envelope.
class Attention final : public Module {
 public:
  Attention(const Dpa4Settings& settings, Initializer& initializer);

  /// `scalars` is [atom, width], and `radial_weights` gives an edge that width.
  MessageWeights operator()(const Tensor& scalars, const Geometry& geometry,
                            const Tensor& radial_weights, Share focus) const;
  void visit(Visitor& visitor) override;

 private:
  Parameter norm_, gate_norm_;  // [focus, width]
  Parameter query_, key_;       // [width, (focus, width)]
  Parameter radial_, gate_;     // [width, focus, head]
  Parameter idle_;              // [focus, head]
};

/// What an atom learns from its neighbours in one block. A new one gives zero.
class Convolution final : public Module {
 public:
  Convolution(const Dpa4Settings& settings, Band band, Initializer& initializer);

  Features operator()(const Features& input, const Geometry& geometry) const;
  void visit(Visitor& visitor) override;

 private:
  /// [edge, focus]: how the foci divide each message among them.
  Tensor compete(const std::vector<Orders>& messages, const Parameter& judge) const;

  std::int64_t foci_, width_;
  DegreeLinear before_, after_;
  std::optional<Parameter> radial_projection_;  // [channel, (focus, width)]
  RadialMixer mixer_;
  MixingLayers layers_;
  std::optional<Attention> attention_;
  std::optional<Parameter> judge_;       // [width, focus]
  std::optional<Parameter> judge_norm_;  // [focus, width]
  std::optional<MessageProduct> product_;
};

}  // namespace deepwell::dpa4
