#pragma once

#include "deepwell/potential/model.h"

namespace deepwell {

/// A sum of models with constant weights.
struct LinearSettings : AtomicSettings {
  std::vector<ModelSettings> models;
  std::variant<std::string, std::vector<double>> weights = "mean";

  void declare(Options& options) override;
  void settle(ModelSettings& model, Options& options) override;
  void load_tables(TableReader read) override;
  void load_models(ModelReader read) override;
  bool has_offsets() const override;
  std::vector<Reach*> reaches() override;
  std::vector<ModelInput> inputs() const override;
  const FittingSettings* head() const override { return nullptr; }
  std::unique_ptr<AtomicModel> build(const Types& types) const override;
};

}  // namespace deepwell
