#pragma once

#include "deepwell/nn/mlp.h"
#include "deepwell/potential/descriptor/environment.h"

// The descriptors that have slots, and networks, for each type of neighbour.

namespace deepwell {

struct TypedSettings : DescriptorSettings {
  EnvironmentSettings environment;
  MlpSettings embedding{.neuron = {10, 20, 40}};
  CommonSettings common;
  std::optional<std::int64_t> compressed_pieces;

  void declare(Options& options) override;
  std::vector<Reach*> reaches() override { return {&environment.reach}; }
  std::unique_ptr<Descriptor> build_with_types(const Types& types,
                                               std::int64_t /*width*/) const override {
    return build(types);
  }
};

/// The two-body, smooth Deep Potential descriptor (Zhang et al., NeurIPS 2018).
struct SeE2ASettings : TypedSettings {
  std::int64_t axis_neuron = 4;
  bool type_one_side = false;

  void declare(Options& options) override;
  std::unique_ptr<Descriptor> build(const Types& types) const override;
  /// One network then takes the types' embeddings as further inputs.
  std::unique_ptr<Descriptor> build_with_types(const Types& types,
                                               std::int64_t width) const override;
};

/// The same, always with the model's type embedding, which gates a network of the distance alone.
struct SeAEbdV2Settings final : SeE2ASettings {
  bool needs_type_embedding() const override { return true; }
};

/// The same, from distances alone.
struct SeE2RSettings final : TypedSettings {
  bool networks_by_pair = false;

  void declare(Options& options) override;
  std::unique_ptr<Descriptor> build(const Types& types) const override;
};

/// From the angles between pairs of neighbours (Wang et al., Nuclear Fusion 2022).
struct SeE3Settings final : TypedSettings {
  std::unique_ptr<Descriptor> build(const Types& types) const override;
};

}  // namespace deepwell
