#pragma once

#include "deepwell/potential/descriptor/pair_attention.h"
#include "deepwell/potential/descriptor/type_embedding.h"

namespace deepwell {

struct AttentionSettings {
  std::int64_t attn = 128;
  std::int64_t attn_layer = 2;
  bool attn_dotr = true;
  double scaling_factor = 1;
  bool normalize = true;
  std::optional<double> temperature;
  double ln_eps = 1e-5;

  void declare(Options& options);
};

struct TwoBodySettings {
  EnvironmentSettings environment{.reach = {.slots = Reach::Slots::shared}, .set_davg_zero = true};
  TypeAwareSettings embedding{.network = {.neuron = {10, 20, 40}}};
  std::int64_t axis_neuron = 4;
  std::int64_t tebd_dim = 8;
  bool type_one_side = false;
  bool smooth = false;
  AttentionSettings attention;

  /// All but tebd_input_mode, `smooth` and the attention.
  void declare(Options& options, const Reach::Keys& keys = {});
};

/// Self-attention among an atom's neighbours, with a residual and a layer norm.
class AttentionLayer final : public Module {
 public:
  AttentionLayer(const AttentionSettings& settings, std::int64_t channels,
                 Initializer& initializer);

  /// x is [edge, channel]. `gate`, [angle, 1], multiplies the weights if it is defined.
  Tensor operator()(const Tensor& x, const PairAttention& attention, const Tensor& gate) const;
  /// The same for rows that attend to nothing.
  Tensor alone(const Tensor& x) const;

  void visit(Visitor& visitor) override;

 private:
  AttentionSettings settings_;
  Dense input_, output_;
  LayerNorm norm_;
};

/// se_e2_a on one list for all types, which its one network is told of by their embeddings, with
/// attention among the neighbours. It is most of DPA-1, and the start of DPA-2.
class TwoBodyBlock final : public Module {
 public:
  TwoBodyBlock(const TwoBodySettings& settings, const CommonSettings& common,
               std::int64_t type_count, Initializer& initializer);

  /// `types` is the type embedding, [type, tebd_dim].
  Description operator()(const Neighborhood& neighbors, const Tensor& types) const;

  Environment& environment() { return environment_; }
  const Environment& environment() const { return environment_; }
  bool depends_on_atom_order() const;
  void visit(Visitor& visitor) override;

 private:
  bool as_tensorflow() const { return settings_.environment.as_tensorflow; }
  Tensor edge_moments(const Environment::Rows& rows, const Tensor& features) const;
  Tensor attended(const Environment::Rows& rows, Tensor embedded) const;
  Tensor vacancy_moments(const Environment::Rows& rows, const Tensor& features) const;
  Tensor exclusion_moments(const Environment::Rows& rows, const Tensor& features) const;
  /// [row, channel]: the embedding of a slot that has no weight, and attends to nothing.
  Tensor idle_slot(const Tensor& radial, const Tensor& features, const Tensor& kind) const;

  TwoBodySettings settings_;
  TypePairs pairs_;
  Environment environment_;
  TypeAwareEmbedding embedding_;
  std::vector<AttentionLayer> layers_;
  /// An empty slot has to be given a type. DeePMD-kit takes that of the frame's first atom, and a
  /// model that comes from there has 1 here. With 0 it is the centre's, whatever the atoms' order.
  Parameter vacancies_follow_first_atom_ = Parameter::buffer(Array::scalar(0.0));
};

}  // namespace deepwell
