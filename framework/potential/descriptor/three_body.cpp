#include "deepwell/potential/descriptor/three_body.h"
#include "deepwell/potential/descriptor/moments.h"

namespace deepwell {
namespace {

class SeE3Tebd final : public EmbeddedTypesDescriptor {
 public:
  SeE3Tebd(const SeE3TebdSettings& settings, const Types& types)
      : EmbeddedTypesDescriptor(settings, types, settings.block.tebd_dim),
        block_(settings.block, settings.common, types.count, initializer_) {}

  void calibrate(const Neighborhood& neighbors, Survey survey) override {
    block_.environment().calibrate(neighbors, survey);
  }
  void visit(Visitor& visitor) override {
    EmbeddedTypesDescriptor::visit(visitor);
    block_.visit(visitor);
  }

 private:
  Description describe(const Neighborhood& neighbors, const Tensor& types) const override {
    return {block_(neighbors, types)};
  }

  ThreeBodyBlock block_;
};

}  // namespace

ThreeBodyBlock::ThreeBodyBlock(const ThreeBodySettings& settings, const CommonSettings& common,
                               std::int64_t type_count, Initializer& initializer)
    : smooth_(settings.smooth),
      environment_(settings.environment, common, type_count),
      embedding_(settings.embedding, 2 * settings.tebd_dim, initializer) {}

Tensor ThreeBodyBlock::operator()(const Neighborhood& neighbors, const Tensor& types) const {
  const Environment::Rows rows = environment_(neighbors);
  const AnglesOfRows angles(rows, types.extent(0).value());
  const Tensor features = type_pairs(types);
  Tensor embedded = embedding_.geometric_curves(angles.product, features, angles.type_pair);
  if (embedding_.has_gate()) {
    const Tensor gate = gather(embedding_.gate(features), angles.type_pair);
    embedded = embedded * (1 + (smooth_ ? gate * overlaps(rows.edges, rows.weight) : gate));
  }
  return angles.per_centre(angles.product, embedded) *
         (1 / (environment_.slots() * environment_.slots()));
}

void ThreeBodyBlock::visit(Visitor& visitor) {
  visitor("environment", environment_);
  embedding_.visit(visitor);
}

void SeE3TebdSettings::declare(Options& options) {
  block.environment.declare(options);
  block.embedding.network.declare(options);
  options.check(!block.embedding.network.neuron.empty(), "neuron", "needs at least one layer");
  block.embedding.declare_mode(options);
  declare_width(options, "tebd_dim", block.tebd_dim, "The width of the type embedding.");
  options("smooth", block.smooth, "Whether the types' gate fades with the switch.");
  EmbeddedTypesSettings::declare(options);
}

std::unique_ptr<Descriptor> SeE3TebdSettings::build(const Types& types) const {
  return common.applied_to(std::make_unique<SeE3Tebd>(*this, types));
}

}  // namespace deepwell
