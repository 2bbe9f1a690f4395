#pragma once

#include "deepwell/nn/mlp.h"
#include "deepwell/potential/batch.h"

namespace deepwell {

struct TypeEmbeddingSettings {
  bool use_econf_tebd = false;
  bool use_tebd_bias = false;

  void declare(Options& options);
};

/// A learned vector for each type: a linear layer on its one-hot code, or on the electron
/// configuration of its element.
class TypeEmbedding final : public Module {
 public:
  TypeEmbedding(const TypeEmbeddingSettings& settings, const Types& types, std::int64_t width,
                Initializer& initializer);

  /// [type, width]
  Tensor operator()(DType dtype) const;
  void visit(Visitor& visitor) override { visitor("layers.0", layer_); }

 private:
  Array codes_;  // [type, feature]
  Dense layer_;
};

/// [first type * second type, 2 * width]: each two rows of [type, width], side by side.
Tensor type_pairs(const Tensor& embedding);

struct TypeAwareSettings {
  MlpSettings network;
  std::string tebd_input_mode = "concat";

  bool is_strip() const { return tebd_input_mode == "strip"; }
  void declare_mode(Options& options);
};

/// An embedding of one number, x, that depends on types. With "concat", their features are further
/// inputs of the network. With "strip", a second network turns them into a gate, and the embedding
/// is geometric(x) (1 + gate).
class TypeAwareEmbedding final : public Module {
 public:
  TypeAwareEmbedding(const TypeAwareSettings& settings, std::int64_t feature_width,
                     Initializer& initializer);

  /// [row, channel], for the rows of `features` that `kind` chooses. It may be tabulated.
  Tensor geometric_curves(const Tensor& x, const Tensor& features, const Tensor& kind) const;
  Tensor geometric(const Tensor& x, const Tensor& features, const Tensor& kind) const;

  bool has_gate() const { return gate_.has_value(); }
  /// [row, channel], for each row of `features`.
  Tensor gate(const Tensor& features) const { return gate_.value()(features); }

  void visit(Visitor& visitor) override;

 private:
  Mlp geometric_;
  std::optional<Mlp> gate_;
};

}  // namespace deepwell
