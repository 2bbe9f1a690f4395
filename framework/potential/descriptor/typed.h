#pragma once

#include "deepwell/nn/mlp.h"
#include "deepwell/potential/descriptor/environment.h"

// The descriptors that have slots, and networks, for each type of neighbour.

namespace deepwell {

struct TypedSettings : DescriptorSettings {
  EnvironmentSettings environment;
  MlpSettings embedding{.neuron = {10, 20, 40}};
  CommonSettings common;

  void declare(Options& options) override;
  std::vector<Reach*> reaches() override { return {&environment.reach}; }
};

/// The two-body, smooth Deep Potential descriptor (Zhang et al., NeurIPS 2018).
struct SeE2ASettings final : TypedSettings {
  std::int64_t axis_neuron = 4;
  bool type_one_side = false;

  void declare(Options& options) override;
  std::unique_ptr<Descriptor> build(const Types& types) const override;
};

/// The same, from distances alone.
struct SeE2RSettings final : TypedSettings {
  void declare(Options& options) override;
  std::unique_ptr<Descriptor> build(const Types& types) const override;
};

/// From the angles between pairs of neighbours (Wang et al., Nuclear Fusion 2022).
struct SeE3Settings final : TypedSettings {
  std::unique_ptr<Descriptor> build(const Types& types) const override;
};

}  // namespace deepwell
