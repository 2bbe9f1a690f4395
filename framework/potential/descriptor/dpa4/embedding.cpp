#include "deepwell/potential/descriptor/dpa4/embedding.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "deepwell/graph/scalar_function.h"

namespace deepwell::dpa4 {
namespace {

/// (1 - x)⁴ times the first terms of the series of its inverse, with x = r / cutoff. It falls from
/// 1 to 0, where three derivatives vanish.
Tensor envelope(const Tensor& lengths, double cutoff, std::int64_t terms) {
  return map_elements(lengths, [&](const Tensor& length) {
    const Tensor x = minimum(length / cutoff, 1);
    Tensor series = 0;
    for (std::int64_t power = terms - 1; power >= 0; --power) {
      series = series * x + static_cast<double>((power + 1) * (power + 2) * (power + 3)) / 6;
    }
    return square(square(1 - x)) * series;
  });
}

/// The distance between the gaussians of a basis, which is also their width, Å.
double gaussian_spacing(const Dpa4Settings& settings) {
  return settings.reach.rcut / std::max(static_cast<double>(settings.n_radial - 1), 1.0);
}

/// DeePMD-kit's table has one more row, of zeros, for atoms that pad a batch.
Parameter type_table(std::int64_t count, std::int64_t width, Initializer& initializer) {
  Parameter table = initializer.filled({count + 1, width}, 0);
  table.array().view({count, width}).assign(balanced_weights({count, width}, initializer).array());
  return table;
}

}  // namespace

struct EnvironmentSeed::Widths {
  explicit Widths(std::int64_t channels)
      : embedding(std::min<std::int64_t>(channels, 128)),
        type(std::clamp<std::int64_t>(channels / 4, 8, 32)),
        axes(std::min<std::int64_t>(embedding < 64 ? 4 : 8, embedding - 1)),
        basis(std::max<std::int64_t>(32, embedding - 2 * type)),
        hidden(std::max(2 * embedding, basis + 2 * type)) {}

  std::int64_t embedding, type, axes, basis, hidden;
};

EnvironmentSeed::EnvironmentSeed(const Dpa4Settings& settings, std::int64_t type_count,
                                 Initializer& initializer)
    : EnvironmentSeed(settings, type_count, Widths(settings.channels), initializer) {}

EnvironmentSeed::EnvironmentSeed(const Dpa4Settings& settings, std::int64_t type_count,
                                 const Widths& widths, Initializer& initializer)
    : activation_(find_activation(settings.activation_function)),
      axes_(widths.axes),
      basis_in_(balanced_weights({settings.n_radial, widths.basis}, initializer)),
      basis_out_(balanced_weights({widths.basis, widths.basis}, initializer)),
      types_(type_table(type_count, widths.type, initializer)),
      hidden_(balanced_weights({widths.basis + 2 * widths.type, widths.hidden}, initializer)),
      embedding_(balanced_weights({widths.hidden, widths.embedding}, initializer)),
      output_(initializer.filled({widths.embedding * axes_, 2 * settings.channels}, 0)),
      log_scale_(initializer.filled({1}, std::log(0.01))),
      log_shift_(initializer.filled({1}, std::log(0.01))) {
  if (!settings.edge_norm) return;
  scale_norm_ = initializer.filled({1, settings.channels}, 1);
  shift_norm_ = initializer.filled({1, settings.channels}, 1);
}

Tensor EnvironmentSeed::operator()(const Tensor& scalars, const Geometry& geometry,
                                   const Tensor& basis, const Tensor& rows) const {
  const Edges& edges = geometry.edges;
  // The hidden layer takes [basis, neighbour's type, centre's type]. The matrix after it is linear,
  // and so can wait until the edges have been summed.
  const Tensor hidden = hidden_.value();
  const std::int64_t basis_width = basis_out_.value().extent(1).value();
  const Tensor by_type = slice(hidden, 0, basis_width, hidden.extent(0).value());
  const auto type_term = [&](std::int64_t end, const Tensor& type) {
    return gather(matmul(types_.value(), Share{end, 2}.of(by_type, 0)), type);
  };
  const Tensor per_edge =
      activation_(matmul(activation_(matmul(basis, basis_in_.value())),
                         matmul(basis_out_.value(), slice(hidden, 0, 0, basis_width))) +
                  edges.from_bundles(type_term(0, edges.bundle_type) +
                                     type_term(1, edges.bundle_centre_type())));
  const Tensor moments =  // [atom, 4, embedding]
      matmul(segment_outer(rows, per_edge, edges.centre, edges.batch.atoms), embedding_.value()) *
      column(geometry.count_scale);
  const Tensor invariants = matmul(moments, slice(moments, 2, 0, axes_), {.a = true});
  const Tensor logits =
      matmul(reshape(invariants, {edges.batch.atoms, output_.value().extent(0)}), output_.value());

  const auto bounded = [&](std::int64_t half, const std::optional<Parameter>& norm,
                           const Parameter& log_bound) {
    const Tensor x = Share{half, 2}.of(logits, 1);
    return exp(log_bound.value()) * tanh(norm ? rms_normalized(x, norm->value()) : x);
  };
  return scalars * (1 + bounded(0, scale_norm_, log_scale_)) + bounded(1, shift_norm_, log_shift_);
}

void EnvironmentSeed::visit(Visitor& visitor) {
  visitor("env_seed_embedding.rbf_proj_layer1.matrix", basis_in_);
  visitor("env_seed_embedding.rbf_proj_layer2.matrix", basis_out_);
  visitor("env_seed_embedding.env_type_embed.adam_type_embedding", types_);
  visitor("env_seed_embedding.g_layer1.matrix", hidden_);
  visitor("env_seed_embedding.g_layer2.matrix", embedding_);
  visitor("env_seed_embedding.output_proj.matrix", output_);
  visitor("film_scale_strength_log", log_scale_);
  visitor("film_shift_strength_log", log_shift_);
  visitor("film_scale_norm.adam_scale", scale_norm_);
  visitor("film_shift_norm.adam_scale", shift_norm_);
}

Embedding::Embedding(const Dpa4Settings& settings, std::int64_t type_count,
                     Initializer& initializer)
    : settings_(settings),
      activation_(find_activation(settings.activation_function)),
      types_(type_table(type_count, settings.channels, initializer)),
      frequencies_(initializer.filled({1, settings.n_radial}, 0)) {
  const std::int64_t channels = settings.channels;
  if (settings.add_chg_spin_ebd) {
    charge_and_spin_ = {balanced_weights({200, channels}, initializer),
                        balanced_weights({100, channels}, initializer),
                        balanced_weights({2 * channels, channels}, initializer),
                        initializer.normal({channels}, 0, 1)};
  }

  std::vector<double> frequencies(settings.n_radial);
  for (std::size_t at = 0; at < frequencies.size(); ++at) {
    const auto index = static_cast<double>(at);
    frequencies[at] = settings.basis_type == "bessel"
                          ? (index + 1) * std::numbers::pi / settings.reach.rcut
                          : index * gaussian_spacing(settings);
  }
  frequencies_.array().assign(Array({1, settings.n_radial}, frequencies));

  std::int64_t inputs = settings.n_radial;
  for (const std::int64_t given : settings.radial_mlp) {
    const std::int64_t width = given > 0 ? given : channels;
    radial_layers_.push_back(balanced_weights({std::exchange(inputs, width), width}, initializer));
    if (settings.edge_norm) radial_norms_.push_back(initializer.filled({width}, 1));
  }
  radial_layers_.push_back(
      balanced_weights({inputs, (settings.first_degree() + 1) * channels}, initializer));
  if (settings.use_env_seed) seed_.emplace(settings, type_count, initializer);
}

Tensor Embedding::embed_atoms(const Batch& batch) const {
  Tensor by_type = gather(types_.value(), batch.atom_type);
  if (!charge_and_spin_) return by_type;
  const auto& [charges, spins, matrix, bias] = *charge_and_spin_;
  const ModelInput input = settings_.inputs()[0];
  const auto look_up = [&](const Parameter& table, std::int64_t at) {
    const Tensor row = slice(input(batch), 1, at, at + 1) - input.bounds[at].first;
    return gather(table.value(), cast(reshape(row, {batch.frames}), DType::int32));
  };
  const Tensor both = concatenate({look_up(charges, 0), look_up(spins, 1)}, 1);
  return by_type +
         gather(activation_(matmul(both, matrix.value()) + bias.value()), batch.atom_frame);
}

Tensor Embedding::radial_basis(const Tensor& length) const {
  const Tensor frequencies = frequencies_.value();
  const DType dtype = frequencies.dtype();
  const Tensor fade = envelope(length, settings_.reach.rcut, settings_.env_exp[0]);
  const Tensor r = cast(length, dtype);
  if (settings_.basis_type == "bessel") return sin(r * frequencies) * cast(fade / length, dtype);
  return exp(-0.5 * square((r - frequencies) / gaussian_spacing(settings_))) * cast(fade, dtype);
}

std::pair<Features, Geometry> Embedding::operator()(const Edges& edges) const {
  const DType dtype = types_.value().dtype();
  const std::int64_t degree = settings_.first_degree();
  const std::int64_t channels = settings_.channels;
  const Extent& atoms = edges.batch.atoms;

  const Tensor length = sqrt(sum(square(edges.vector), 1, Axis::keep) + kEpsilon * kEpsilon);
  // DeePMD-kit's harmonics are ours with x mirrored.
  const Tensor mirror = constant(Array({3}, std::vector{-1.0, 1.0, 1.0}));
  const Tensor direction = cast(edges.vector * mirror / length, dtype);
  const Tensor fade = envelope(length, settings_.reach.rcut, settings_.env_exp[1]);
  Geometry geometry{.edges = edges,
                    .rows = WignerRows(Axes::around(direction), degree, degree),
                    .envelope = cast(fade, dtype),
                    .log_envelope = cast(log(maximum(fade, 1e-60)), dtype),
                    .count_scale = cast(1 / sqrt(edges.per_centre(square(fade)) + 0.25), dtype)};

  const Tensor basis = radial_basis(length);
  Tensor hidden = basis;
  for (std::size_t layer = 0; layer + 1 < radial_layers_.size(); ++layer) {
    hidden = matmul(hidden, radial_layers_[layer].value());
    if (settings_.edge_norm) hidden = rms_normalized(hidden, radial_norms_[layer].value());
    hidden = activation_(hidden);
  }
  hidden = hidden * geometry.envelope;
  const Tensor last = radial_layers_.back().value();

  // The embeddings of both ends are added to the radial features of every degree.
  const Tensor own = embed_atoms(edges.batch);
  geometry.radial =
      concatenate({hidden, gather(own, edges.centre) + gather(own, edges.neighbor)}, 1);
  geometry.radial_weights = concatenate(
      {reshape(last, {last.extent(0), degree + 1, channels}),
       broadcast(for_each_row(identity_matrix(channels)), {channels, degree + 1, channels})},
      0);

  Features x(degree + 1);
  for (std::int64_t l = 1; l <= degree; ++l) {
    x[l] = seed_ ? matmul(segment_outer(geometry.rows(l, 0), hidden, edges.centre, atoms),
                          Share{l, degree + 1}.of(last, 1)) *
                       column(geometry.count_scale)
                 : zeros({atoms, 2 * l + 1, channels}, dtype);
  }
  const Tensor strength = cast(fade / length, dtype);
  x[0] = for_each_row(
      seed_ ? (*seed_)(own, geometry, basis, concatenate({strength, strength * direction}, 1))
            : own);
  return {x, geometry};
}

void Embedding::visit(Visitor& visitor) {
  visitor("type_embedding.adam_type_embedding", types_);
  if (charge_and_spin_) {
    auto& [charges, spins, matrix, bias] = *charge_and_spin_;
    visitor("charge_spin_embedding.charge_embedding.adam_type_embedding", charges);
    visitor("charge_spin_embedding.spin_embedding.adam_type_embedding", spins);
    visitor("charge_spin_embedding.mix_layer.matrix", matrix);
    visitor("charge_spin_embedding.mix_layer.bias", bias);
  }
  visitor("radial_basis.adam_freqs", frequencies_);
  // Norms and activations count as layers.
  const std::size_t stride = settings_.edge_norm ? 3 : 2;
  for (std::size_t layer = 0; layer < radial_layers_.size(); ++layer) {
    visitor(fmt::format("radial_embedding.net.{}.matrix", stride * layer), radial_layers_[layer]);
    if (layer >= radial_norms_.size()) continue;
    visitor(fmt::format("radial_embedding.net.{}.adam_scale", stride * layer + 1),
            radial_norms_[layer]);
  }
  if (seed_) seed_->visit(visitor);
}

}  // namespace deepwell::dpa4
