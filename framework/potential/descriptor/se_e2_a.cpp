#include "deepwell/potential/descriptor/se_e2_a.h"

#include <algorithm>

#include "deepwell/graph/tables.h"

namespace deepwell {
namespace {

/// With R the rows of the environment matrix and G a network of their first entry, an atom's
/// moments are A = mean over slots of R ⊗ G, and its descriptor is Aᵀ times A's first columns.
class SeE2A final : public Descriptor {
 public:
  SeE2A(const SeE2ASettings& settings, std::int64_t type_count)
      : settings_(settings),
        types_(type_count),
        networks_(settings.type_one_side ? types_ : types_ * types_),
        dtype_(settings.embedding.dtype()),
        environment_(settings.environment, type_count),
        embedding_(settings.embedding, {.inputs = 1, .family = networks_}) {
    set_trainable(embedding_, settings.trainable);
  }

  Tensor operator()(const Batch& batch) const override {
    const Tensor moments = (edge_moments(batch) + vacancy_moments(batch)) *
                           (1.0 / static_cast<double>(environment_.slots()));
    const Tensor axes = slice(moments, 2, 0, settings_.axis_neuron);
    return reshape(matmul(moments, axes, {.a = true}), {batch.atoms, width()});
  }

  std::int64_t width() const override { return channels() * settings_.axis_neuron; }
  NeighborRule neighbor_rule() const override { return environment_.neighbor_rule(); }
  void calibrate(const Batch& batch, Survey survey) override {
    environment_.calibrate(batch, survey);
  }

  void visit(Visitor& visitor) override {
    visitor("environment", environment_);
    visitor("embedding", embedding_);
  }

 private:
  std::int64_t channels() const { return settings_.embedding.neuron.back(); }

  Tensor network_of(const Tensor& centre_type, const Tensor& neighbor_type) const {
    return settings_.type_one_side ? neighbor_type : neighbor_type * types_ + centre_type;
  }

  /// [atom, 4, channel]
  Tensor edge_moments(const Batch& batch) const {
    const Tensor rows = cast(environment_.rows(batch, std::max(dtype_, DType::float32)), dtype_);
    const Tensor network = network_of(batch.bundle_centre_type(), batch.bundle_type);
    const Tensor embedded =
        curves(slice(rows, 1, 0, 1), batch.on_edges(network), networks_, embedding_);
    const Tensor by_bundle = segment_outer(rows, embedded, batch.edge_bundle, batch.bundles);
    return scatter_add(by_bundle, batch.bundle_centre, batch.atoms);
  }

  /// [atom, 4, channel]: what the empty slots add.
  Tensor vacancy_moments(const Batch& batch) const {
    const Tensor rows = environment_.vacant_rows(dtype_);  // [centre type, 4]
    const Tensor centre_type = repeat_rows(iota(types_), types_);
    const Tensor neighbor_type = iota(types_ * types_) - centre_type * types_;
    const Tensor embedded = embedding_(gather(slice(rows, 1, 0, 1), centre_type),
                                       network_of(centre_type, neighbor_type));
    const Tensor total =  // [atom, channel]
        segment_matmul(cast(environment_.vacancies(batch), dtype_),
                       reshape(embedded, {types_, types_, channels()}), batch.atom_type);
    return matmul(column(gather(rows, batch.atom_type)),
                  reshape(total, {batch.atoms, 1, channels()}));
  }

  SeE2ASettings settings_;
  std::int64_t types_, networks_;
  DType dtype_;
  Environment environment_;
  Mlp embedding_;  // By neighbour type, or by neighbour type and then centre type.
};

}  // namespace

void SeE2ASettings::declare(Options& options) {
  environment.declare(options);
  embedding.declare(options);
  options.check(!embedding.neuron.empty(), "neuron", "needs at least one layer");
  options("axis_neuron|n_axis_neuron", axis_neuron,
          "How many of the embedding's outputs form the second factor of the descriptor.");
  options.check(
      axis_neuron > 0 && (embedding.neuron.empty() || axis_neuron <= embedding.neuron.back()),
      "axis_neuron", "must be between 1 and the last entry of neuron");
  options("type_one_side", type_one_side,
          "Whether there is one embedding per neighbour type, and not one per pair of types.");
  options("trainable", trainable, "Whether the embedding is trained.");
}

std::int64_t SeE2ASettings::type_count() const {
  const auto* sel = std::get_if<Integers>(&environment.sel);
  return sel == nullptr ? 0 : std::ssize(*sel);
}

std::unique_ptr<Descriptor> SeE2ASettings::build(std::int64_t type_count) const {
  return std::make_unique<SeE2A>(*this, type_count);
}

}  // namespace deepwell
