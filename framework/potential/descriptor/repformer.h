#pragma once

#include "deepwell/nn/mlp.h"
#include "deepwell/potential/descriptor/message_passing.h"
#include "deepwell/potential/descriptor/pair_attention.h"

// The layers of DPA-2. As in its paper, g1 is an atom's features, g2 an edge's, and h2 an edge's
// vector.

namespace deepwell {

struct RepformerSettings {
  EnvironmentSettings environment{.reach = {.slots = Reach::Slots::nearest}, .set_davg_zero = true};
  std::int64_t nlayers = 3;
  std::int64_t g1_dim = 128;
  std::int64_t g2_dim = 16;
  std::int64_t axis_neuron = 4;
  bool direct_dist = false;
  bool update_g1_has_conv = true;
  bool update_g1_has_drrd = true;
  bool update_g1_has_grrg = true;
  bool update_g1_has_attn = true;
  bool update_g2_has_g1g1 = true;
  bool update_g2_has_attn = true;
  bool update_h2 = false;
  bool use_sqrt_nnei = true;
  bool g1_out_conv = true;
  bool g1_out_mlp = true;
  std::int64_t attn1_hidden = 64;
  std::int64_t attn1_nhead = 4;
  std::int64_t attn2_hidden = 16;
  std::int64_t attn2_nhead = 4;
  bool attn2_has_gate = false;
  std::string activation_function = "tanh";
  UpdateSettings update{"res_avg", 0.001, "norm"};
  double ln_eps = 1e-5;

  void declare(Options& options);
};

/// What no layer changes.
struct RepformerGraph {
  const Environment& environment;
  Environment::Rows rows;
  bool smooth;
  bool use_sqrt_nnei;

  /// [edge, 1], or 1 if the model is not smooth.
  Tensor fade() const { return smooth ? rows.weight : 1; }
  /// One over the number of neighbours, or over its root: a number, or [atom, 1].
  Tensor share(bool root) const;
  DirectionalSums sums(const Tensor& h2) const;
};

struct RepformerState {
  Tensor g1, g2, h2;
};

/// Attention of an atom to its neighbours.
class AtomAttention final : public Module {
 public:
  AtomAttention(const RepformerSettings& settings, Initializer& initializer);

  Tensor operator()(const RepformerGraph& graph, const Tensor& g1) const;
  void visit(Visitor& visitor) override;

 private:
  std::int64_t width_, heads_;
  Dense query_, key_value_, output_;
};

/// Attention among the edges of an atom, gated by the dot products of their vectors.
class EdgeAttention final : public Module {
 public:
  EdgeAttention(const RepformerSettings& settings, Initializer& initializer);

  /// The updates of g2 and h2, each undefined if it is switched off.
  RepformerState operator()(const RepformerGraph& graph, const RepformerState& state) const;
  void visit(Visitor& visitor) override;

 private:
  std::int64_t width_, heads_;
  bool has_gate_;
  Dense query_key_;
  std::optional<Dense> value_, output_, vector_output_;
  std::optional<LayerNorm> norm_;
};

class RepformerLayer final : public Module {
 public:
  /// The last layer leaves the edges alone.
  RepformerLayer(const RepformerSettings& settings, bool updates_edges, Initializer& initializer);

  RepformerState operator()(const RepformerGraph& graph, const RepformerState& state) const;
  void visit(Visitor& visitor) override;

 private:
  Tensor next_g1(const RepformerGraph& graph, const RepformerState& state) const;
  Tensor convolution(const RepformerGraph& graph, const RepformerState& state) const;

  RepformerSettings settings_;
  Activation activation_;
  Dense g1_mixer_;
  std::optional<Dense> g1_self_, convolution_, g2_self_, g2_from_atoms_;
  std::optional<AtomAttention> atom_attention_;
  std::optional<EdgeAttention> edge_attention_;
  std::optional<Residual> g1_residual_, g2_residual_, h2_residual_;
};

}  // namespace deepwell
