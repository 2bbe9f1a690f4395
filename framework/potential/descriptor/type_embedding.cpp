#include "deepwell/potential/descriptor/type_embedding.h"

#include <cmath>

#include "deepwell/atoms/elements.h"
#include "deepwell/base/error.h"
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

}  // namespace

void TypeEmbeddingSettings::declare(Options& options) {
  options("use_econf_tebd", use_econf_tebd,
          "Whether types are embedded from their elements' electron configurations.");
  options("use_tebd_bias", use_tebd_bias, "Whether the type embedding has a bias.");
}

TypeEmbedding::TypeEmbedding(const TypeEmbeddingSettings& settings, const Types& types,
                             std::int64_t width, Initializer& initializer)
    : codes_(settings.use_econf_tebd ? configuration_codes(types) : one_hot_codes(types.count)),
      layer_({.inputs = codes_.dims()[1],
              .outputs = width,
              .residual = Dense::can_be_residual(codes_.dims()[1], width),
              .bias = settings.use_tebd_bias,
              .variance = 1 / static_cast<double>(codes_.dims()[1] + width)},
             nullptr, initializer) {}

Tensor TypeEmbedding::operator()(DType dtype) const {
  return layer_(cast(constant(codes_), dtype));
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
                 initializer) {
  if (settings.is_strip()) gate_.emplace(settings.network, MlpShape{feature_width}, initializer);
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
}

}  // namespace deepwell
