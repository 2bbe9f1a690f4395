#pragma once

#include "deepwell/train/energy_loss.h"

namespace deepwell {

/// The loss of an energy, with a further term for the magnetic forces on the atoms that have spin.
struct SpinLossSettings : EnergyLossSettings {
  Prefactor magnetic_force{10000, 10};

  void declare(Options& options) override;
  std::vector<std::string> kinds() const override { return {"spin"}; }
  std::vector<LossTerm> terms(const Output& output) const override;

 private:
  DType per_atom_dtype() const override { return DType::float64; }
};

}  // namespace deepwell
