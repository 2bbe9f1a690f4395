#pragma once

#include "deepwell/potential/descriptor/embedded_types.h"
#include "deepwell/potential/descriptor/two_body.h"

namespace deepwell {

/// DPA-1 (Zhang et al., npj Computational Materials 2024).
struct Dpa1Settings : EmbeddedTypesSettings {
  TwoBodySettings block;

  void declare(Options& options) override;
  std::vector<Reach*> reaches() override { return {&block.environment.reach}; }
  std::unique_ptr<Descriptor> build(const Types& types) const override;
  std::unique_ptr<Descriptor> build_with_types(const Types& types,
                                               std::int64_t width) const override;

 protected:
  void declare_shared(Options& options);
};

/// DPA-1 in its smooth form, with the types as a gate.
struct SeAttenV2Settings final : Dpa1Settings {
  SeAttenV2Settings();
  void declare(Options& options) override { declare_shared(options); }
};

}  // namespace deepwell
