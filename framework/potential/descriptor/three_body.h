#pragma once

#include "deepwell/potential/descriptor/embedded_types.h"

namespace deepwell {

struct ThreeBodySettings {
  EnvironmentSettings environment{.reach = {.slots = Reach::Slots::shared}, .set_davg_zero = true};
  TypeAwareSettings embedding{.network = {.neuron = {10, 20, 40}}};
  std::int64_t tebd_dim = 8;
  bool smooth = true;
};

/// With c the dot product of two rows' directions, the mean over all pairs of slots of c G(c),
/// where G is told both neighbours' types. An empty slot has no direction, and adds nothing.
class ThreeBodyBlock final : public Module {
 public:
  ThreeBodyBlock(const ThreeBodySettings& settings, const CommonSettings& common,
                 std::int64_t type_count, Initializer& initializer);

  /// [atom, channel]. `types` is the type embedding, [type, tebd_dim].
  Tensor operator()(const Neighborhood& neighbors, const Tensor& types) const;

  Environment& environment() { return environment_; }
  const Environment& environment() const { return environment_; }
  void visit(Visitor& visitor) override;

 private:
  bool smooth_;
  Environment environment_;
  TypeAwareEmbedding embedding_;
};

/// That block as a descriptor.
struct SeE3TebdSettings final : EmbeddedTypesSettings {
  ThreeBodySettings block;

  SeE3TebdSettings() { type_embedding.use_tebd_bias = true; }
  void declare(Options& options) override;
  std::vector<Reach*> reaches() override { return {&block.environment.reach}; }
  std::unique_ptr<Descriptor> build(const Types& types) const override;
};

}  // namespace deepwell
