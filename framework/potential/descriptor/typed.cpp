#include "deepwell/potential/descriptor/typed.h"

#include <algorithm>

#include "deepwell/graph/tables.h"
#include "deepwell/potential/descriptor/curve_family.h"
#include "deepwell/potential/descriptor/moments.h"

namespace deepwell {
namespace {

/// An environment matrix, and a family of networks of one number.
class TypedDescriptor : public Descriptor {
 public:
  TypedDescriptor(const TypedSettings& settings, std::int64_t types, std::int64_t networks,
                  Environment::Columns columns = Environment::Columns::all)
      : types_(types),
        networks_(networks),
        channels_(settings.embedding.neuron.back()),
        environment_(settings.environment, settings.common, types, columns),
        embedding_(make_embedding(settings, networks)) {}

  void calibrate(const Neighborhood& neighbors, Survey survey) override {
    environment_.calibrate(neighbors, survey);
  }
  void visit(Visitor& visitor) override {
    visitor("environment", environment_);
    visitor("embedding", embedding_);
  }

 protected:
  /// There is one for each neighbour type, or for each of those and then each centre type.
  Tensor network_of(const Tensor& centre_type, const Tensor& neighbor_type) const {
    return networks_ == types_ ? neighbor_type : neighbor_type * types_ + centre_type;
  }

  /// [atom, component, channel]: the sum over the edges of `weights` ⊗ the embedding.
  Tensor sum_over_edges(const Environment::Rows& rows, const Tensor& weights) const {
    const Edges& edges = rows.edges;
    const Tensor network = network_of(edges.bundle_centre_type(), edges.bundle_type);
    const Tensor embedded = curves(rows.radial, edges.from_bundles(network), networks_, embedding_);
    return scatter_add(segment_outer(weights, embedded, edges.bundle, edges.bundles),
                       edges.bundle_centre, edges.batch.atoms);
  }

  /// [atom, channel]: the sum of the embedding over counts[atom, neighbour type] slots, whose first
  /// entry is radial[centre type].
  Tensor sum_over_slots(const Batch& batch, const Tensor& counts, const Tensor& radial) const {
    const SlotKinds slots(types_);
    const Tensor network = network_of(slots.centre_type, slots.slot_type);
    return slots.total(batch, counts, embedding_(gather(radial, slots.centre_type), network));
  }

  std::int64_t types_, networks_, channels_;
  Environment environment_;
  CurveFamily embedding_;

 private:
  static CurveFamily make_embedding(const TypedSettings& settings, std::int64_t networks) {
    Initializer initializer(settings.common.weights);
    return {settings.embedding,
            {.inputs = 1, .family = networks},
            settings.compressed_pieces,
            initializer};
  }
};

/// With R the rows of the environment matrix and G a network of their first entry, an atom's
/// moments are A = mean over slots of R ⊗ G, and its descriptor is Aᵀ times A's first columns.
class SeE2A final : public TypedDescriptor {
 public:
  SeE2A(const SeE2ASettings& settings, std::int64_t types)
      : TypedDescriptor(settings, types, settings.type_one_side ? types : types * types),
        axes_(settings.axis_neuron) {}

  Description operator()(const Neighborhood& neighbors) const override {
    const Batch& batch = neighbors.batch;
    const Environment::Rows rows = environment_(neighbors, EdgeOrder::by_type);
    const Tensor vacant = environment_.vacant_radial();
    const Tensor from_vacancies = gather(vacant, batch.atom_type) *
                                  sum_over_slots(batch, environment_.vacancies(rows), vacant);
    return describe_by_moments(sum_over_edges(rows, rows.matrix()), from_vacancies,
                               environment_.slots(), axes_);
  }

 private:
  std::int64_t axes_;
};

/// A fifth of the mean of G over the slots. Nothing masks G, so an excluded neighbour adds G(0),
/// unless its pair of types has a network of its own to leave out.
class SeE2R final : public TypedDescriptor {
 public:
  SeE2R(const SeE2RSettings& settings, std::int64_t types)
      : TypedDescriptor(settings, types, settings.networks_by_pair ? types * types : types,
                        Environment::Columns::radial),
        counts_exclusions_(environment_.has_exclusions() && !settings.networks_by_pair) {}

  Description operator()(const Neighborhood& neighbors) const override {
    const Batch& batch = neighbors.batch;
    const Environment::Rows rows = environment_(neighbors, EdgeOrder::by_type);
    const Tensor vacant = environment_.vacant_radial();
    Tensor total =
        reshape(sum_over_edges(rows, full(rows.radial.type(), 1)), {batch.atoms, channels_}) +
        sum_over_slots(batch, environment_.vacancies(rows), vacant);
    if (counts_exclusions_) {
      const Tensor excluded = cast(environment_.exclusions(rows), total.dtype());
      total = total + sum_over_slots(batch, excluded, full(vacant.type(), 0));
    }
    return {total * (0.2 / environment_.slots())};
  }

 private:
  bool counts_exclusions_;
};

/// With c the dot product of two rows' directions, the sum over the pairs of types a ≤ b of the
/// mean of c G(c) over their pairs of slots. An empty slot has no direction, and adds nothing.
class SeE3 final : public TypedDescriptor {
 public:
  SeE3(const SeE3Settings& settings, std::int64_t types)
      : TypedDescriptor(settings, types, types * (types + 1) / 2) {}

  Description operator()(const Neighborhood& neighbors) const override {
    std::vector<std::int32_t> networks;
    std::vector<double> shares;
    const Integers& sel = environment_.rule().capacity_by_type;
    for (std::int32_t a = 0; a < types_; ++a) {
      for (std::int32_t b = 0; b < types_; ++b) {
        networks.push_back(std::max(a, b) * (std::max(a, b) + 1) / 2 + std::min(a, b));
        // The angles have each pair of unequal types twice.
        const auto slots = static_cast<double>(sel[a] * sel[b] * (a == b ? 1 : 2));
        shares.push_back(slots > 0 ? 1 / slots : 0);
      }
    }
    const AnglesOfRows angles(environment_(neighbors), types_);
    const Tensor network = gather(constant(Array({types_ * types_}, networks)), angles.type_pair);
    const Tensor share =
        gather(cast(constant(Array({types_ * types_, 1}, shares)), environment_.dtype()),
               angles.type_pair);
    return {angles.per_centre(angles.product * share,
                              curves(angles.product, network, networks_, embedding_))};
  }
};

}  // namespace

void TypedSettings::declare(Options& options) {
  environment.declare(options);
  embedding.declare(options);
  options.check(!embedding.neuron.empty(), "neuron", "needs at least one layer");
  common.declare(options);
  declare_tensorflow(options, environment, compressed_pieces);
}

void SeE2ASettings::declare(Options& options) {
  TypedSettings::declare(options);
  declare_axes(options, axis_neuron, embedding.neuron.empty() ? 0 : embedding.neuron.back());
  options("type_one_side", type_one_side,
          "Whether there is one embedding per neighbour type, and not one per pair of types.");
}

std::unique_ptr<Descriptor> SeE2ASettings::build(const Types& types) const {
  return common.applied_to(std::make_unique<SeE2A>(*this, types.count));
}

void SeE2RSettings::declare(Options& options) {
  TypedSettings::declare(options);
  options.ignore({"type_one_side"});  // PyTorch has one embedding per neighbour type, regardless.
  options("networks_by_pair", networks_by_pair,
          "Whether there is one embedding per pair of types, as in TensorFlow models without "
          "type_one_side.");
}

std::unique_ptr<Descriptor> SeE2RSettings::build(const Types& types) const {
  return common.applied_to(std::make_unique<SeE2R>(*this, types.count));
}

std::unique_ptr<Descriptor> SeE3Settings::build(const Types& types) const {
  return common.applied_to(std::make_unique<SeE3>(*this, types.count));
}

}  // namespace deepwell
