#include "deepwell/potential/descriptor/dpa1.h"

namespace deepwell {
namespace {

class Dpa1 final : public EmbeddedTypesDescriptor {
 public:
  Dpa1(const Dpa1Settings& settings, const Types& types)
      : EmbeddedTypesDescriptor(settings, types, settings.block.tebd_dim),
        block_(settings.block, settings.common, types.count, initializer_) {}

  void calibrate(const Neighborhood& neighbors, Survey survey) override {
    block_.environment().calibrate(neighbors, survey);
  }
  bool depends_on_atom_order() const override { return block_.depends_on_atom_order(); }
  void visit(Visitor& visitor) override {
    EmbeddedTypesDescriptor::visit(visitor);
    block_.visit(visitor);
  }

 private:
  Description describe(const Neighborhood& neighbors, const Tensor& types) const override {
    return block_(neighbors, types);
  }

  TwoBodyBlock block_;
};

/// The same on the model's type embedding, which the model also gives to its head.
class SharingDpa1 final : public Descriptor {
 public:
  SharingDpa1(const TwoBodySettings& settings, const CommonSettings& common, std::int64_t types,
              Initializer initializer)
      : block_(settings, common, types, initializer) {}

  Description operator()(const Neighborhood& /*neighbors*/) const override {
    throw Error("this descriptor needs the model's type embedding");
  }
  Description with_types(const Neighborhood& neighbors, const Tensor& types) const override {
    return block_(neighbors, types);
  }
  void calibrate(const Neighborhood& neighbors, Survey survey) override {
    block_.environment().calibrate(neighbors, survey);
  }
  void visit(Visitor& visitor) override { block_.visit(visitor); }

 private:
  TwoBodyBlock block_;
};

}  // namespace

void Dpa1Settings::declare(Options& options) {
  declare_shared(options);
  block.embedding.declare_mode(options);
  std::optional<bool> stripped;
  options("stripped_type_embedding", stripped, "If given, it sets tebd_input_mode.");
  if (stripped) block.embedding.tebd_input_mode = *stripped ? "strip" : "concat";
  options(
      "smooth_type_embedding|smooth_type_embdding", block.smooth,
      "Whether attention and the types' gate fade with the switch. Without it, the energy jumps "
      "when a neighbour crosses the cutoff, unless attn_layer is 0 and set_davg_zero is true.");
}

void Dpa1Settings::declare_shared(Options& options) {
  block.declare(options);
  block.attention.declare(options);
  declare_tensorflow(options, block.environment, block.embedding.compressed_pieces);
  options.refuse("lmax", "1");
  EmbeddedTypesSettings::declare(options);
}

std::unique_ptr<Descriptor> Dpa1Settings::build(const Types& types) const {
  return common.applied_to(std::make_unique<Dpa1>(*this, types));
}

std::unique_ptr<Descriptor> Dpa1Settings::build_with_types(const Types& types,
                                                           std::int64_t width) const {
  TwoBodySettings sharing = block;
  sharing.tebd_dim = width;
  return common.applied_to(
      std::make_unique<SharingDpa1>(sharing, common, types.count, Initializer(common.weights)));
}

SeAttenV2Settings::SeAttenV2Settings() {
  block.environment.set_davg_zero = false;
  block.embedding.tebd_input_mode = "strip";
  block.smooth = true;
}

}  // namespace deepwell
