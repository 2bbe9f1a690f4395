#pragma once

#include "deepwell/potential/descriptor/descriptor.h"

namespace deepwell {

/// Several descriptors, side by side.
struct HybridSettings final : DescriptorSettings {
  std::vector<Choice<DescriptorSettings>> list;

  void declare(Options& options) override;
  std::vector<Reach*> reaches() override;
  std::vector<ModelInput> inputs() const override;
  std::unique_ptr<Descriptor> build(const Types& types) const override;
};

}  // namespace deepwell
