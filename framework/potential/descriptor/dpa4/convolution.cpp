#include "deepwell/potential/descriptor/dpa4/convolution.h"

#include <cmath>

#include "deepwell/nn/normalization.h"

namespace deepwell::dpa4 {
namespace {

/// The part of a message that the foci divide evenly.
constexpr double kEvenShare = 0.02;

/// If nothing happens in the frame of an edge, no order is dropped.
Band effective(const Dpa4Settings& settings, Band band) {
  const bool needs_frame = settings.mixing_layers > 0 || settings.radial_so2_mode != "none";
  return {band.degree, needs_frame ? band.order : band.degree};
}

}  // namespace

Attention::Attention(const Dpa4Settings& settings, Initializer& initializer)
    : norm_(initializer.filled({settings.n_focus, settings.focus_width()}, 1)),
      gate_norm_(initializer.filled(norm_.array().dims(), 1)),
      query_(uniform_weights({settings.focus_width(), settings.n_focus * settings.focus_width()},
                             initializer)),
      key_(uniform_weights(query_.array().dims(), initializer)),
      radial_(faint_weights({settings.focus_width(), settings.n_focus, settings.n_atten_head},
                            initializer)),
      gate_(faint_weights(radial_.array().dims(), initializer)),
      // Its softplus is 1.
      idle_(initializer.filled({settings.n_focus, settings.n_atten_head}, 0.5413)) {}

MessageWeights Attention::operator()(const Tensor& scalars, const Geometry& geometry,
                                     const Tensor& radial_weights, Share focus) const {
  const Edges& edges = geometry.edges;
  const std::int64_t heads = idle_.value().extent(1).value();
  const std::int64_t head_width = scalars.extent(1).value() / heads;
  const auto project = [&](const Parameter& norm, const Parameter& weights) {
    return matmul(rms_normalized(scalars, focus.of(norm.value(), 0)),
                  flat_rows(focus.of(weights.value(), 1)));
  };
  const Tensor products = gather(project(norm_, query_) / std::sqrt(head_width), edges.centre) *
                          gather(project(norm_, key_), edges.neighbor);
  const Tensor logits =
      sum(reshape(products, {edges.count, heads, head_width}), 2) +
      matmul(geometry.radial, matmul(radial_weights, flat_rows(focus.of(radial_.value(), 1))));
  const Tensor idle_logit = log(softplus(focus.of(idle_.value(), 0)) + kEpsilon);
  const SegmentSoftmax weights(logits + 2 * geometry.log_envelope - idle_logit, edges.centre,
                               full({scalars.dtype(), {edges.batch.atoms, 1}}, 1), 0);
  return {weights.numerator, sigmoid(project(gate_norm_, gate_)) / weights.denominator};
}

void Attention::visit(Visitor& visitor) {
  visitor("attn_qk_norm.adam_scale", norm_);
  visitor("attn_q_proj.weight", query_);
  visitor("attn_k_proj.weight", key_);
  visitor("adamw_attn_logit_w", radial_);
  visitor("adamw_attn_z_bias_raw", idle_);
  visitor("attn_output_gate_norm.adam_scale", gate_norm_);
  visitor("adamw_attn_gate_w", gate_);
}

Convolution::Convolution(const Dpa4Settings& settings, Band band, Initializer& initializer)
    : foci_(settings.n_focus),
      width_(settings.focus_width()),
      before_(balanced_weights({band.degree + 1, settings.channels, foci_ * width_}, initializer)),
      after_(initializer.filled({band.degree + 1, foci_ * width_, settings.channels}, 0)),
      mixer_(settings, effective(settings, band), initializer),
      layers_(settings, effective(settings, band), initializer) {
  if (foci_ * width_ != settings.channels) {
    radial_projection_ = uniform_weights({settings.channels, foci_ * width_}, initializer);
  }
  if (settings.n_atten_head > 0) attention_.emplace(settings, initializer);
  if (foci_ > 1) judge_ = faint_weights({width_, foci_}, initializer);
  if (foci_ > 1 && settings.edge_norm) judge_norm_ = initializer.filled({foci_, width_}, 1);
  if (settings.message_node_s2 || settings.message_node_so3) {
    GridNetwork::Layout grid{.degree = band.degree,
                             .branches = settings.grid_branches(Dpa4Settings::Place::message),
                             .mlp = settings.has_grid_mlp(Dpa4Settings::Place::message)};
    if (settings.message_node_so3) grid.rolls = std::min(settings.kmax, band.degree);
    product_.emplace(grid, width_, foci_, initializer);
  }
}

Tensor Convolution::compete(const std::vector<Orders>& messages, const Parameter& judge) const {
  Tensors logits(foci_);
  for (Share focus{0, foci_}; focus.index < foci_; ++focus.index) {
    Tensor scalars = slice(messages[focus.index][0], 1, 0, width_);
    if (judge_norm_) scalars = rms_normalized(scalars, focus.of(judge_norm_->value(), 0));
    logits[focus.index] = matmul(scalars, focus.of(judge.value(), 1));
  }
  return softmax(concatenate(logits, 1)) * (1 - kEvenShare) +
         kEvenShare / static_cast<double>(foci_);
}

Features Convolution::operator()(const Features& input, const Geometry& geometry) const {
  const Features x = before_(input);
  Tensor radial_weights = slice(geometry.radial_weights, 1, 0, std::ssize(x));
  if (radial_projection_) radial_weights = matmul(radial_weights, radial_projection_->value());
  const Tensor scalar_weights = flat_rows(slice(radial_weights, 1, 0, 1));
  const std::vector<Orders> messages = mixer_(x, geometry, radial_weights);
  const Tensor shares = judge_ ? compete(messages, *judge_) : Tensor();

  std::vector<Tensors> parts(x.size(), Tensors(foci_));  // [degree][focus]
  for (Share focus{0, foci_}; focus.index < foci_; ++focus.index) {
    const Features own = focus.of_channels(x);
    auto [per_edge, per_atom] =
        attention_ ? (*attention_)(scalars_of(own), geometry, focus.of(scalar_weights, 1), focus)
                   : MessageWeights{geometry.envelope, geometry.count_scale};
    if (judge_) per_edge = per_edge * focus.of(shares, 1);
    const Tensor per_channel = flat_rows(
        broadcast(column(per_atom), per_atom.shape() + Shape{width_ / per_atom.extent(1).value()}));

    Features received = layers_(messages[focus.index], per_edge, geometry, focus);
    for (Tensor& part : received) part = part * for_each_row(per_channel);
    if (product_) received = added(received, (*product_)(received, own, focus));
    for (std::size_t l = 0; l < x.size(); ++l) parts[l][focus.index] = received[l];
  }
  Features joined(x.size());
  for (std::size_t l = 0; l < x.size(); ++l) joined[l] = concatenate(parts[l], 2);
  return after_(joined);
}

void Convolution::visit(Visitor& visitor) {
  visitor("pre_focus_mix", before_);
  visitor("radial_hidden_proj.weight", radial_projection_);
  visitor("radial_degree_mixer", mixer_);
  layers_.visit(visitor);
  if (attention_) attention_->visit(visitor);
  visitor("adamw_focus_compete_w", judge_);
  visitor("focus_compete_norm.adam_scale", judge_norm_);
  visitor("message_node_grid_product", product_);
  visitor("post_focus_mix", after_);
}

}  // namespace deepwell::dpa4
