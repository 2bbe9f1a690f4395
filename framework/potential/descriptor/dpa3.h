#pragma once

#include "deepwell/potential/descriptor/embedded_types.h"
#include "deepwell/potential/descriptor/repflow.h"

namespace deepwell {

/// DPA-3 (Zhang et al., arXiv:2506.01686).
struct Dpa3Settings final : EmbeddedTypesSettings {
  RepflowSettings repflow;
  std::string activation_function = "silu";
  bool add_chg_spin_ebd = false;
  std::optional<std::vector<double>> default_chg_spin;

  Dpa3Settings() { concat_output_tebd = false; }
  void declare(Options& options) override;
  std::vector<Reach*> reaches() override { return {&repflow.edges, &repflow.angles}; }
  std::vector<ModelInput> inputs() const override;
  std::unique_ptr<Descriptor> build(const Types& types) const override;
};

}  // namespace deepwell
