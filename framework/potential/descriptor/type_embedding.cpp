#include "deepwell/potential/descriptor/type_embedding.h"

#include <cmath>

#include "deepwell/atoms/elements.h"
#include "deepwell/base/error.h"
#include "deepwell/graph/scope.h"
#include "deepwell/graph/tables.h"

namespace deepwell {
namespace {

Array one_hot_codes(std::int64_t count) {
  Array codes(DType::float64, {count, count});
  for (std::int64_t type = 0; type < count; ++type) codes.as<double>()[type * count + type] = 1;
  return codes;
}

/// Two entries for each orbital, ±1 as it has a second electron and a first one, scaled to
/// length 1.
Array configuration_codes(const Types& types) {
  if (types.names.empty()) throw Error("use_econf_tebd needs a type_map");
  std::vector<double> signs;
  for (const std::string& name : types.names) {
    const std::int64_t number = within("use_econf_tebd", [&] { return atomic_number(name); });
    for (const int electrons : orbital_occupations(number)) {
      signs.push_back(electrons > 1 ? 1 : -1);
      signs.push_back(electrons > 0 ? 1 : -1);
    }
  }
  const std::int64_t width = std::ssize(signs) / types.count;
  for (double& sign : signs) sign /= std::sqrt(width);
  return {{types.count, width}, signs};
}

Array type_codes(const TypeEmbeddingSettings& settings, const Types& types) {
  return settings.use_econf_tebd ? configuration_codes(types) : one_hot_codes(types.count);
}

/// What a layer of that width adds of its inputs.
Array residual_of(const Array& codes, std::int64_t width) {
  const std::int64_t features = codes.dims()[1];
  Array residual(DType::float64, {codes.dims()[0], width});
  if (!Dense::can_be_residual(features, width)) return residual;
  for (std::int64_t at = 0; at < residual.size(); ++at) {
    residual.as<double>()[at] = codes.as<double>()[at / width * features + at % features];
  }
  return residual;
}

}  // namespace

void TypeEmbeddingSettings::declare(Options& options) {
  options("use_econf_tebd", use_econf_tebd,
          "Whether types are embedded from their elements' electron configurations.");
  options("use_tebd_bias", use_tebd_bias, "Whether the type embedding has a bias.");
}

TypeEmbedding::TypeEmbedding(const TypeEmbeddingSettings& settings, const Types& types,
                             std::int64_t width, Initializer& initializer)
    : codes_(type_codes(settings, types)),
      layer_({.inputs = codes_.dims()[1],
              .outputs = width,
              .residual = Dense::can_be_residual(codes_.dims()[1], width),
              .bias = settings.use_tebd_bias,
              .variance = 1 / static_cast<double>(codes_.dims()[1] + width)},
             nullptr, initializer) {}

Tensor TypeEmbedding::operator()(DType dtype) const {
  return layer_(cast(constant(codes_), dtype));
}

void TypeNetworkSettings::declare(Options& options) {
  network.declare(options);
  options.check(!network.neuron.empty(), "neuron", "needs at least one layer");
  codes.declare(options);
  weights.declare(options);
  options("trainable", trainable, "Whether the type embedding is trained.");
}

TypeNetwork::TypeNetwork(const TypeNetworkSettings& settings, const Types& types)
    : codes_(type_codes(settings.codes, types).converted(settings.weights.dtype())),
      shortcut_(Parameter::buffer(
          residual_of(codes_.converted(DType::float64), settings.network.neuron.at(0)))) {
  const MlpSettings& network = settings.network;
  const bool has_bias = settings.codes.use_tebd_bias;
  const std::int64_t features = codes_.dims()[1];
  Initializer initializer(settings.weights, /*stream=*/2);
  layers_ =
      Mlp(network, {.inputs = features, .bias = has_bias ? Bias::with : Bias::without}, initializer)
          .layers();
  layers_[0] = Dense({.inputs = features,
                      .outputs = network.neuron[0],
                      .timestep = network.resnet_dt,
                      .bias = has_bias},
                     find_activation(network.activation_function), initializer);
  set_trainable(*this, settings.trainable);
}

Tensor TypeNetwork::operator()() const {
  const Scope scope("type_network");
  Tensor embedded = layers_[0](constant(codes_)) + cast(shortcut_.value(), codes_.dtype());
  for (const Dense& layer : std::span(layers_).subspan(1)) embedded = layer(embedded);
  return embedded;
}

void TypeNetwork::visit(Visitor& visitor) {
  visitor("layers", layers_);
  visitor("shortcut", shortcut_);
}

Tensor type_pairs(const Tensor& embedding) {
  const Extent& types = embedding.extent(0);
  const Tensor second = reshape(broadcast(embedding, Shape{types} + embedding.shape()),
                                {types * types, embedding.extent(1)});
  return concatenate({repeat_rows(embedding, types), second}, 1);
}

void TypeAwareSettings::declare_mode(Options& options) {
  options("tebd_input_mode", tebd_input_mode,
          "concat: the types' embeddings are inputs of the embedding network. strip: they pass "
          "through a network of their own, which gates it.");
  options.check_one_of("tebd_input_mode", tebd_input_mode, {"concat", "strip"});
}

TypeAwareEmbedding::TypeAwareEmbedding(const TypeAwareSettings& settings,
                                       std::int64_t feature_width, Initializer& initializer)
    : geometric_(settings.network, {.inputs = settings.is_strip() ? 1 : 1 + feature_width},
                 settings.compressed_pieces, initializer) {
  if (settings.is_strip() && !settings.compressed_pieces) {
    gate_.emplace(settings.network, MlpShape{feature_width}, initializer);
  }
}

TypeAwareEmbedding::TypeAwareEmbedding(const TypeAwareSettings& settings, const TypePairs& pairs,
                                       std::int64_t width, Initializer& initializer)
    : TypeAwareEmbedding(settings, pairs.one_side ? width : 2 * width, initializer) {
  if (!settings.compressed_pieces) return;
  fixed_gates_ = Parameter::buffer(
      Array(initializer.dtype(), {pairs.count_with_none(), settings.network.neuron.back()}));
}

Tensor TypeAwareEmbedding::features(const Tensor& types, const TypePairs& pairs) const {
  if (fixed_gates_) return fixed_gates_->value();
  if (pairs.one_side) return pad(types, 0, 0, 1);
  return concatenate({type_pairs(types), pad(types, 1, types.extent(1).value(), 0)}, 0);
}

std::pair<Tensor, Tensor> TypeAwareEmbedding::factors(const Environment::Rows& rows,
                                                      const Tensor& features,
                                                      const TypePairs& pairs) const {
  const Edges& edges = rows.edges;
  const Tensor kind = pairs.kind_of(edges.bundle_centre_type(), edges.bundle_type);
  const Tensor real = slice(features, 0, 0, pairs.count());
  return {geometric_curves(rows.radial, real, edges.from_bundles(kind)),
          has_gate() ? gate(gather(real, kind)) : Tensor()};
}

Tensor TypeAwareEmbedding::of_edges(const Environment::Rows& rows, const Tensor& features,
                                    const TypePairs& pairs, bool fades) const {
  const auto [embedded, gates] = factors(rows, features, pairs);
  if (!has_gate()) return embedded;
  return embedded * (1 + rows.edges.from_bundles(gates) * (fades ? rows.weight : 1));
}

// The gate is the same for all edges of a bundle, so it is applied to their sum.
Tensor TypeAwareEmbedding::moments(const Environment::Rows& rows, const Tensor& features,
                                   const TypePairs& pairs, bool fades) const {
  const Edges& edges = rows.edges;
  const auto [embedded, gates] = factors(rows, features, pairs);
  const bool has_switched_rows = has_gate() && fades;
  const Tensor weights = has_switched_rows
                             ? concatenate({rows.matrix(), rows.matrix() * rows.weight}, 1)
                             : rows.matrix();
  Tensor sums = segment_outer(weights, embedded, edges.bundle, edges.bundles);
  if (has_gate()) {
    const Tensor gated = has_switched_rows ? slice(sums, 1, 4, 8) : sums;
    sums = slice(sums, 1, 0, 4) + gated * reshape(gates, {edges.bundles, 1, gates.extent(1)});
  }
  return scatter_add(sums, edges.bundle_centre, edges.batch.atoms);
}

Tensor TypeAwareEmbedding::geometric(const Tensor& x, const Tensor& features,
                                     const Tensor& kind) const {
  return geometric_(has_gate() ? x : concatenate({x, gather(features, kind)}, 1));
}

Tensor TypeAwareEmbedding::geometric_curves(const Tensor& x, const Tensor& features,
                                            const Tensor& kind) const {
  const auto function = [&](const Tensor& at, const Tensor& member) {
    return geometric(at, features, member);
  };
  if (has_gate()) return curves(x, zeros(kind.shape(), DType::int32), 1, function);
  return curves(x, kind, features.extent(0).value(), function);
}

void TypeAwareEmbedding::visit(Visitor& visitor) {
  visitor("embedding", geometric_);
  visitor("gate", gate_);
  visitor("fixed_gates", fixed_gates_);
}

}  // namespace deepwell
