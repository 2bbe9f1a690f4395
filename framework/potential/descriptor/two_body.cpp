#include "deepwell/potential/descriptor/two_body.h"

#include <cmath>
#include "deepwell/graph/scope.h"
#include "deepwell/potential/descriptor/moments.h"

namespace deepwell {
namespace {

/// What a vector's length is at least taken to be when it is normalised.
constexpr double kLeastLength = 1e-12;
constexpr double kLeastLengthInTensorFlow = 1e-6;

/// That back end has only the rows to go by, and makes another switch from their first entry.
Tensor tensorflow_switch(const Environment::Rows& rows, double start) {
  const Tensor rest = 1 - start * rows.weight / rows.length;
  return clamp(1 - rest * square(rest), 0, 1);
}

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
      pairs_{type_count, settings.type_one_side},
      environment_(settings.environment, common, type_count),
      embedding_(settings.embedding, pairs_, settings.tebd_dim, initializer) {
  layers_.reserve(settings.attention.attn_layer);
  while (std::ssize(layers_) < settings.attention.attn_layer) {
    layers_.emplace_back(settings.attention, settings.embedding.network.neuron.back(), initializer);
  }
}

Description TwoBodyBlock::operator()(const Neighborhood& neighbors, const Tensor& types) const {
  Environment::Rows rows = environment_(neighbors);
  if (as_tensorflow()) {
    rows.weight = tensorflow_switch(rows, settings_.environment.reach.rcut_smth.value_or(0));
  }
  const Tensor features = embedding_.features(cast(types, environment_.dtype()), pairs_);
  Tensor moments = edge_moments(rows, features);
  if (as_tensorflow() && settings_.smooth && environment_.has_exclusions()) {
    moments = moments + exclusion_moments(rows, features);
  }
  return describe_by_moments(moments, vacancy_moments(rows, features), environment_.slots(),
                             settings_.axis_neuron);
}

/// [atom, 4, channel]
Tensor TwoBodyBlock::edge_moments(const Environment::Rows& rows, const Tensor& features) const {
  if (layers_.empty()) return embedding_.moments(rows, features, pairs_, settings_.smooth);
  const Tensor embedded = embedding_.of_edges(rows, features, pairs_, settings_.smooth);
  return segment_outer(rows.matrix(), attended(rows, embedded), rows.edges.centre,
                       rows.edges.batch.atoms);
}

Tensor TwoBodyBlock::attended(const Environment::Rows& rows, Tensor embedded) const {
  const Scope scope("attention");
  const PairAttention attention(environment_, rows, settings_.smooth);
  // The rows' directions, normalised. Dividing by their own length could overflow a derivative.
  const double least = as_tensorflow() ? kLeastLengthInTensorFlow : kLeastLength;
  const Tensor share = minimum(rows.direction_length * (1 / least), 1);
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
  const Tensor type =
      as_tensorflow() ? full(batch.atom_type.type(), static_cast<double>(pairs_.types))
                      : select(vacancies_follow_first_atom_.value() > 0,
                               gather(batch.frame_first_type, batch.atom_frame), batch.atom_type);
  const Tensor radial = gather(environment_.vacant_radial(), batch.atom_type);
  return environment_.vacancies(rows) * radial *
         idle_slot(radial, features, pairs_.kind_of(batch.atom_type, type));
}

/// [atom, 1, channel]. The smooth form in TensorFlow fills all four entries of an excluded
/// neighbour's row with the mean of the first.
Tensor TwoBodyBlock::exclusion_moments(const Environment::Rows& rows,
                                       const Tensor& features) const {
  const Edges occupied = rows.occupied.edges();
  const Batch& batch = occupied.batch;
  const std::int64_t types = pairs_.types;
  const SlotKinds slots(types);
  const Tensor mean = gather(environment_.mean(), slots.centre_type);
  const Tensor embedded =
      mean * idle_slot(mean, features, pairs_.kind_of(slots.centre_type, slots.slot_type));
  const Tensor counts = occupied.degree_by_type(types) - rows.edges.degree_by_type(types);
  return reshape(slots.total(batch, cast(counts, embedded.dtype()), embedded),
                 {batch.atoms, 1, embedded.extent(1)});
}

Tensor TwoBodyBlock::idle_slot(const Tensor& radial, const Tensor& features,
                               const Tensor& kind) const {
  Tensor embedded = embedding_.geometric(radial, features, kind);
  if (embedding_.has_gate() && !settings_.smooth) {
    embedded = embedded * (1 + embedding_.gate(gather(features, kind)));
  }
  for (const AttentionLayer& layer : layers_) embedded = layer.alone(embedded);
  return embedded;
}

bool TwoBodyBlock::depends_on_atom_order() const {
  const bool slot_type_matters = !as_tensorflow() && (!embedding_.has_gate() || !settings_.smooth);
  return vacancies_follow_first_atom_.array().item() > 0 && slot_type_matters && pairs_.types > 1 &&
         environment_.has_mean();
}

void TwoBodyBlock::visit(Visitor& visitor) {
  visitor("environment", environment_);
  embedding_.visit(visitor);
  visitor("attention", layers_);
  visitor("vacancies_follow_first_atom", vacancies_follow_first_atom_);
}

}  // namespace deepwell
