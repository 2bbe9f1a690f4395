#pragma once

#include "deepwell/nn/mlp.h"
#include "deepwell/potential/descriptor/environment.h"

namespace deepwell {

/// The two-body, smooth Deep Potential descriptor (Zhang et al., NeurIPS 2018).
struct SeE2ASettings final : DescriptorSettings {
  EnvironmentSettings environment;
  MlpSettings embedding{.neuron = {10, 20, 40}};
  std::int64_t axis_neuron = 4;
  bool type_one_side = false;
  bool trainable = true;

  void declare(Options& options) override;
  double cutoff() const override { return environment.rcut; }
  std::int64_t type_count() const override;
  void resolve_sel(const NeighborStatistics& statistics) override {
    environment.resolve_sel(statistics);
  }
  std::unique_ptr<Descriptor> build(std::int64_t type_count) const override;
};

}  // namespace deepwell
