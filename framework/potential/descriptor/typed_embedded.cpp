#include "deepwell/potential/descriptor/moments.h"
#include "deepwell/potential/descriptor/type_embedding.h"
#include "deepwell/potential/descriptor/typed.h"

namespace deepwell {
namespace {

/// se_e2_a with one network, which the model's type embedding tells of the types. Its slots are
/// still by type.
class EmbeddedSeE2A final : public Descriptor {
 public:
  EmbeddedSeE2A(const SeE2ASettings& settings, const std::string& mode, std::int64_t types,
                std::int64_t width)
      : pairs_{types, settings.type_one_side},
        axes_(settings.axis_neuron),
        environment_(as_in_tensorflow(settings.environment), settings.common, types),
        embedding_(make_embedding(settings, mode, pairs_, width)) {}

  Description operator()(const Neighborhood& /*neighbors*/) const override {
    throw Error("this descriptor needs the model's type embedding");
  }

  Description with_types(const Neighborhood& neighbors, const Tensor& types) const override {
    const Environment::Rows rows = environment_(neighbors);
    const Tensor features = embedding_.features(cast(types, environment_.dtype()), pairs_);
    return describe_by_moments(embedding_.moments(rows, features, pairs_, /*fades=*/false),
                               vacancy_moments(rows, features), environment_.slots(), axes_);
  }

  void calibrate(const Neighborhood& neighbors, Survey survey) override {
    environment_.calibrate(neighbors, survey);
  }
  void visit(Visitor& visitor) override {
    visitor("environment", environment_);
    embedding_.visit(visitor);
  }

 private:
  static EnvironmentSettings as_in_tensorflow(EnvironmentSettings settings) {
    settings.as_tensorflow = true;
    return settings;
  }

  static TypeAwareEmbedding make_embedding(const SeE2ASettings& settings, const std::string& mode,
                                           const TypePairs& pairs, std::int64_t width) {
    Initializer initializer(settings.common.weights);
    return {{settings.embedding, mode, settings.compressed_pieces}, pairs, width, initializer};
  }

  /// [atom, channel]. An empty slot has the type that it is for, but to a gate it has none.
  Tensor vacancy_moments(const Environment::Rows& rows, const Tensor& features) const {
    const SlotKinds slots(pairs_.types);
    const Tensor slot_type = embedding_.has_gate()
                                 ? full(slots.centre_type.type(), static_cast<double>(slots.types))
                                 : slots.slot_type;
    const Tensor kind = pairs_.kind_of(slots.centre_type, slot_type);
    const Tensor radial = gather(environment_.vacant_radial(), slots.centre_type);
    Tensor embedded = radial * embedding_.geometric(radial, features, kind);
    if (embedding_.has_gate()) embedded = embedded * (1 + embedding_.gate(gather(features, kind)));
    return slots.total(rows.edges.batch, environment_.vacancies(rows), embedded);
  }

  TypePairs pairs_;
  std::int64_t axes_;
  Environment environment_;
  TypeAwareEmbedding embedding_;
};

}  // namespace

std::unique_ptr<Descriptor> SeE2ASettings::build_with_types(const Types& types,
                                                            std::int64_t width) const {
  const std::string mode = needs_type_embedding() ? "strip" : "concat";
  return common.applied_to(std::make_unique<EmbeddedSeE2A>(*this, mode, types.count, width));
}

}  // namespace deepwell
