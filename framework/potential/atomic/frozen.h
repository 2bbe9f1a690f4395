#pragma once

#include "deepwell/potential/model.h"

namespace deepwell {

/// A trained model that stays as it is, usually as a part of a linear one.
struct FrozenSettings : AtomicSettings {
  std::string model_file;
  /// What the file holds. A saved model has these settings, and the numbers in its own state.
  std::optional<ModelSettings> model;
  State state;

  void declare(Options& options) override;
  void settle(ModelSettings& whole, Options& options) override;
  void load_models(ModelReader read) override;
  std::vector<double> virtual_scales() const override;
  std::vector<Reach*> reaches() override;
  std::vector<ModelInput> inputs() const override;
  const FittingSettings* head() const override { return nullptr; }
  bool has_offsets() const override { return true; }
  std::unique_ptr<AtomicModel> build(const Types& types) const override;
};

}  // namespace deepwell
