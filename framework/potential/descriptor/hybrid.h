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
  std::unique_ptr<Descriptor> build_with_types(const Types& types,
                                               std::int64_t width) const override;
  bool needs_type_embedding() const override;
};

}  // namespace deepwell
