#pragma once

#include "deepwell/potential/atomic/short_range.h"
#include "deepwell/potential/atomic/spin.h"
#include "deepwell/potential/descriptor/type_embedding.h"

namespace deepwell {

/// A descriptor and a head, with a short-range table or with spin if they are asked for.
struct StandardSettings : AtomicSettings {
  Choice<DescriptorSettings> descriptor;
  Choice<FittingSettings> fitting_net{"ener"};
  std::optional<TypeNetworkSettings> type_embedding;
  ShortRangeSettings short_range;
  std::optional<SpinSettings> spin;

  void declare(Options& options) override;
  void settle(ModelSettings& model, Options& options) override;
  void load_tables(TableReader read) override;
  std::vector<double> virtual_scales() const override;
  std::vector<Reach*> reaches() override { return descriptor->reaches(); }
  std::vector<ModelInput> inputs() const override;
  const FittingSettings* head() const override { return &*fitting_net; }
  Output output() const override;
  LoraPolicy lora_policy() const override { return descriptor->lora_policy(); }
  std::unique_ptr<AtomicModel> build(const Types& types) const override;
};

}  // namespace deepwell
