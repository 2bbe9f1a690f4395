#pragma once

#include "deepwell/potential/descriptor/dpa4/embedding.h"

namespace deepwell::dpa4 {

using Band = Dpa4Settings::Band;

/// A message in the frame of its edge. For m = 0 it is [edge, (l, channel)], and for each further m
/// [edge, (-m or m, l from m on, channel)]. A roll about the edge multiplies order m by a complex
/// phase, so the orders never mix.
using Orders = Tensors;

/// Turns the neighbour's features into the frame of the edge, and weights them by the distance.
class RadialMixer final : public Module {
 public:
  RadialMixer(const Dpa4Settings& settings, Band band, Initializer& initializer);

  /// One message for each focus. `weights` are Geometry::radial_weights for the degrees and the
  /// channels of x.
  std::vector<Orders> operator()(const Features& x, const Geometry& geometry,
                                 const Tensor& weights) const;
  void visit(Visitor& visitor) override;

 private:
  /// [edge, (m, sign, l), channel]
  Tensor turned(const Features& x, const Geometry& geometry, const Tensor& kernel_weights) const;

  Band band_;
  std::int64_t foci_;
  /// How many kernels an edge has. With 0, each channel is scaled or mixed in its own way.
  std::int64_t rank_ = 0;
  std::optional<Parameter> kernel_;         // [(l, channel), (m, from l, to l, rank or channel)]
  std::optional<Parameter> channel_basis_;  // [rank, channel]
};

/// Residual layers that are complex-linear within each order, with gates that the scalars open.
class MixingLayers final : public Module {
 public:
  MixingLayers(const Dpa4Settings& settings, Band band, Initializer& initializer);

  /// Sends messages through the layers, turns them back, and sums them for each centre. Each head
  /// has a share of the channels, and a column of `weights`, [edge, head].
  Features operator()(Orders x, const Tensor& weights, const Geometry& geometry, Share focus) const;
  void visit(Visitor& visitor) override;

 private:
  /// The real matrix of one order.
  Tensor matrix(std::size_t layer, std::int64_t m, Share focus) const;
  Orders gated_layer(std::size_t layer, Orders x, Share focus) const;

  Band band_;
  std::int64_t width_;
  Activation activation_;
  /// [layer][m], each [(l, channel), (focus, real or imaginary, l, channel)]. Order 0 is real.
  std::vector<std::vector<Parameter>> weights_;
  std::vector<Parameter> gates_;  // [layer], each [channel, (focus, l from 1, channel)]
};

}  // namespace deepwell::dpa4
