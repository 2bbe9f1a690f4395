#pragma once

#include "deepwell/potential/fitting/fitting.h"

namespace deepwell {

struct EnergyFittingSettings final : FittingSettings {
  std::vector<std::optional<double>> atom_ener;

  void declare(Options& options) override;
  std::vector<std::optional<double>> fixed_offsets() const override { return atom_ener; }
  std::unique_ptr<Fitting> build(const FittingContext& context) const override;
};

}  // namespace deepwell
