#pragma once

#include "deepwell/potential/descriptor/curve_family.h"
#include "deepwell/potential/descriptor/environment.h"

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

/// model.type_embedding
struct TypeNetworkSettings {
  TypeEmbeddingSettings codes;
  MlpSettings network{.neuron = {8}};
  WeightSettings weights;
  bool trainable = true;

  void declare(Options& options);
};

/// A type embedding of several layers, which a model's descriptors and head share.
class TypeNetwork final : public Module {
 public:
  TypeNetwork(const TypeNetworkSettings& settings, const Types& types);

  /// [type, width]
  Tensor operator()() const;
  void visit(Visitor& visitor) override;

 private:
  Array codes_;  // [type, feature]
  /// [type, width]: the first layer's residual. Whether it has one depends on the number of types,
  /// so it is stored, and each type keeps its own when others come or go.
  Parameter shortcut_;
  std::vector<Dense> layers_;
};

/// Numbers what an embedding is told of an edge: the neighbour's type, and then the centre's.
struct TypePairs {
  std::int64_t types;
  bool one_side;

  /// Those with the neighbour type `types`, which stands for none, come after these.
  std::int64_t count() const { return one_side ? types : types * types; }
  std::int64_t count_with_none() const { return count() + (one_side ? 1 : types); }
  Tensor kind_of(const Tensor& centre_type, const Tensor& neighbor_type) const {
    return one_side ? neighbor_type : neighbor_type * types + centre_type;
  }
};

/// [first type * second type, 2 * width]: each two rows of [type, width], side by side.
Tensor type_pairs(const Tensor& embedding);

struct TypeAwareSettings {
  MlpSettings network;
  std::string tebd_input_mode = "concat";
  std::optional<std::int64_t> compressed_pieces;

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
  /// For edges, and a type embedding of that width.
  TypeAwareEmbedding(const TypeAwareSettings& settings, const TypePairs& pairs, std::int64_t width,
                     Initializer& initializer);

  /// A row for each of the pairs, those with no neighbour included, whose embedding is zero.
  Tensor features(const Tensor& types, const TypePairs& pairs) const;
  /// [atom, 4, channel]: the sum over the edges of the row ⊗ the embedding. The gate may fade with
  /// the rows' weight.
  Tensor moments(const Environment::Rows& rows, const Tensor& features, const TypePairs& pairs,
                 bool fades) const;
  /// [edge, channel]: the embedding itself.
  Tensor of_edges(const Environment::Rows& rows, const Tensor& features, const TypePairs& pairs,
                  bool fades) const;

  /// [row, channel], for the rows of `features` that `kind` chooses. It may be tabulated.
  Tensor geometric_curves(const Tensor& x, const Tensor& features, const Tensor& kind) const;
  Tensor geometric(const Tensor& x, const Tensor& features, const Tensor& kind) const;

  bool has_gate() const { return gate_ || fixed_gates_; }
  /// [row, channel], for each row of `features`.
  Tensor gate(const Tensor& features) const { return gate_ ? (*gate_)(features) : features; }

  void visit(Visitor& visitor) override;

 private:
  /// The geometric part for each edge, and the gate, if there is one, for each bundle.
  std::pair<Tensor, Tensor> factors(const Environment::Rows& rows, const Tensor& features,
                                    const TypePairs& pairs) const;

  CurveFamily geometric_;
  std::optional<Mlp> gate_;
  /// [pair, channel]: what a compressed model has in its place. They serve as the features.
  std::optional<Parameter> fixed_gates_;
};

}  // namespace deepwell
