#include "deepwell/potential/descriptor/two_body.h"

#include <cmath>
#include "deepwell/potential/descriptor/moments.h"

namespace deepwell {
namespace {

/// What a vector's length is at least taken to be when it is normalised.
constexpr double kLeastLength = 1e-12;

}  // namespace

void AttentionSettings::declare(Options& options) {
  declare_depth(options, "attn_layer", attn_layer, "How many layers of attention there are.");
  options("attn", attn, "The width of queries, keys and values.");
  options.check(attn <= kMaxWidth && attn >= (attn_layer > 0 ? 1 : 0), "attn",
                fmt::format("must be between 1 and {}", kMaxWidth));
  options("attn_dotr", attn_dotr, "Whether a weight is multiplied by the cosine of its angle.");
  options("normalize", normalize, "Whether queries, keys and values are scaled to length 1.");
  options("scaling_factor", scaling_factor, "Logits are divided by the root of this times attn.");
  options.check(scaling_factor > 0, "scaling_factor", "must be positive");
  options("temperature", temperature, "If given, logits are multiplied by this instead.");
  declare_layer_norm(options, ln_eps);
  options.refuse("attn_mask", "false");
}

void TwoBodySettings::declare(Options& options, const Reach::Keys& keys) {
  environment.declare(options, keys);
  embedding.network.declare(options);
  const Integers& neuron = embedding.network.neuron;
  options.check(!neuron.empty(), "neuron", "needs at least one layer");
  declare_axes(options, axis_neuron, neuron.empty() ? 0 : neuron.back());
  declare_width(options, "tebd_dim", tebd_dim, "The width of the type embedding.");
  options("type_one_side", type_one_side,
          "Whether the embedding is told the neighbour's type alone, and not the centre's too.");
}

AttentionLayer::AttentionLayer(const AttentionSettings& settings, std::int64_t channels,
                               Initializer& initializer)
    : settings_(settings),
      input_(linear_layer(channels, 3 * settings.attn, initializer)),
      output_(linear_layer(settings.attn, channels, initializer)),
      norm_(channels, settings.ln_eps, initializer) {}

Tensor AttentionLayer::operator()(const Tensor& x, const PairAttention& attention,
                                  const Tensor& gate) const {
  const std::int64_t width = settings_.attn;
  const auto projected = [&](std::int64_t part, double scale) {  // [edge, 1, width]
    const Tensor rows = input_.outputs(x, part * width, (part + 1) * width);
    const Tensor factor = settings_.normalize ? scale / vector_length(rows, kLeastLength) : scale;
    return reshape(rows * factor, {x.extent(0), 1, width});
  };
  const double scale = settings_.temperature.value_or(
      1 / std::sqrt(static_cast<double>(width) * settings_.scaling_factor));
  const Tensor logits = attention.logits(projected(0, scale), projected(1, 1));
  const Tensor gathered = attention(attention.weights(logits, gate), projected(2, 1));
  return norm_(x + output_(reshape(gathered, {x.extent(0), width})));
}

Tensor AttentionLayer::alone(const Tensor& x) const {
  return norm_(x + output_(zeros({1, settings_.attn}, x.dtype())));
}

void AttentionLayer::visit(Visitor& visitor) {
  visitor("input", input_);
  visitor("output", output_);
  visitor("norm", norm_);
}

TwoBodyBlock::TwoBodyBlock(const TwoBodySettings& settings, const CommonSettings& common,
                           std::int64_t type_count, Initializer& initializer)
    : settings_(settings),
      type_count_(type_count),
      environment_(settings.environment, common, type_count),
      embedding_(settings.embedding, settings.tebd_dim * (settings.type_one_side ? 1 : 2),
                 initializer) {
  layers_.reserve(settings.attention.attn_layer);
  while (std::ssize(layers_) < settings.attention.attn_layer) {
    layers_.emplace_back(settings.attention, settings.embedding.network.neuron.back(), initializer);
  }
}

Description TwoBodyBlock::operator()(const Neighborhood& neighbors, const Tensor& types) const {
  const Environment::Rows rows = environment_(neighbors);
  const Tensor features = settings_.type_one_side ? types : type_pairs(types);
  return describe_by_moments(edge_moments(rows, features), vacancy_moments(rows, features),
                             environment_.slots(), settings_.axis_neuron);
}

Tensor TwoBodyBlock::kind_of(const Tensor& centre_type, const Tensor& neighbor_type) const {
  return settings_.type_one_side ? neighbor_type : neighbor_type * type_count_ + centre_type;
}

/// [atom, 4, channel]
Tensor TwoBodyBlock::edge_moments(const Environment::Rows& rows, const Tensor& features) const {
  const Edges& edges = rows.edges;
  const Tensor kind = kind_of(edges.bundle_centre_type(), edges.bundle_type);
  Tensor embedded = embedding_.geometric_curves(rows.radial, features, edges.from_bundles(kind));
  const Tensor gate = embedding_.has_gate() ? embedding_.gate(gather(features, kind)) : Tensor();

  if (!layers_.empty()) {
    if (gate.defined()) {
      embedded = embedded * (1 + edges.from_bundles(gate) * (settings_.smooth ? rows.weight : 1));
    }
    return segment_outer(rows.matrix(), attended(rows, embedded), edges.centre, edges.batch.atoms);
  }

  // The gate is the same for all edges of a bundle, so it is applied to their sum.
  const bool has_switched_rows = gate.defined() && settings_.smooth;
  const Tensor weights = has_switched_rows
                             ? concatenate({rows.matrix(), rows.matrix() * rows.weight}, 1)
                             : rows.matrix();
  Tensor moments = segment_outer(weights, embedded, edges.bundle, edges.bundles);
  if (gate.defined()) {
    const Tensor gated = has_switched_rows ? slice(moments, 1, 4, 8) : moments;
    moments = slice(moments, 1, 0, 4) + gated * reshape(gate, {edges.bundles, 1, gate.extent(1)});
  }
  return scatter_add(moments, edges.bundle_centre, edges.batch.atoms);
}

Tensor TwoBodyBlock::attended(const Environment::Rows& rows, Tensor embedded) const {
  const PairAttention attention(environment_, rows, settings_.smooth);
  // The rows' directions, normalised. Dividing by their own length could overflow a derivative.
  const Tensor share = minimum(rows.direction_length * (1 / kLeastLength), 1);
  const Tensor cosines =
      overlaps(rows.edges, rows.vector * (share / maximum(rows.length, kLeastLength)));
  for (const AttentionLayer& layer : layers_) {
    embedded = layer(embedded, attention, settings_.attention.attn_dotr ? cosines : Tensor());
  }
  return embedded;
}

/// [atom, channel]: what the empty slots add to the first row of the moments.
Tensor TwoBodyBlock::vacancy_moments(const Environment::Rows& rows, const Tensor& features) const {
  const Batch& batch = rows.edges.batch;
  const Tensor type = select(vacancies_follow_first_atom_.value() > 0,
                             gather(batch.frame_first_type, batch.atom_frame), batch.atom_type);
  const Tensor kind = kind_of(batch.atom_type, type);
  const Tensor radial = gather(environment_.vacant_radial(), batch.atom_type);
  Tensor embedded = embedding_.geometric(radial, features, kind);
  if (embedding_.has_gate() && !settings_.smooth) {
    embedded = embedded * (1 + embedding_.gate(gather(features, kind)));
  }
  for (const AttentionLayer& layer : layers_) embedded = layer.alone(embedded);
  return environment_.vacancies(rows) * radial * embedded;
}

bool TwoBodyBlock::depends_on_atom_order() const {
  const bool slot_type_matters = !embedding_.has_gate() || !settings_.smooth;
  return vacancies_follow_first_atom_.array().item() > 0 && slot_type_matters && type_count_ > 1 &&
         environment_.has_mean();
}

void TwoBodyBlock::visit(Visitor& visitor) {
  visitor("environment", environment_);
  embedding_.visit(visitor);
  visitor("attention", layers_);
  visitor("vacancies_follow_first_atom", vacancies_follow_first_atom_);
}

}  // namespace deepwell
