#pragma once

#include "deepwell/potential/atomic/atomic_model.h"

namespace deepwell {

/// A descriptor and a head.
struct StandardSettings : AtomicSettings {
  Choice<DescriptorSettings> descriptor;
  Choice<FittingSettings> fitting_net{"ener"};

  void declare(Options& options) override;
  std::vector<Reach*> reaches() override { return descriptor->reaches(); }
  std::vector<ModelInput> inputs() const override;
  const FittingSettings* head() const override { return &*fitting_net; }
  std::unique_ptr<AtomicModel> build(const Types& types) const override;
};

}  // namespace deepwell
