#pragma once

#include "deepwell/train/loss.h"

// The losses of the heads other than energy.

namespace deepwell {

/// Squared errors of dipoles or polarizabilities, of frames and of atoms.
struct TensorLossSettings final : LossSettings {
  double pref = 0;
  double pref_atomic = 0;
  bool enable_atomic_weight = false;

  void declare(Options& options) override;
  std::vector<std::string> kinds() const override { return {"dipole", "polar"}; }
  std::vector<LossTerm> terms(const Output& output) const override;
};

/// Squared errors of densities of states and of their running sums, of frames and of atoms.
struct DosLossSettings final : LossSettings {
  Prefactor dos, cdf;
  Prefactor atom_dos{1, 1};
  Prefactor atom_cdf;

  void declare(Options& options) override;
  std::vector<std::string> kinds() const override { return {"dos"}; }
  std::vector<LossTerm> terms(const Output& output) const override;
};

/// Errors of a property of frames. An extensive one is compared per atom.
struct PropertyLossSettings final : LossSettings {
  std::string loss_func = "smooth_mae";
  std::vector<std::string> metric{"mae"};
  double beta = 1;

  void declare(Options& options) override;
  std::vector<std::string> kinds() const override { return {"property"}; }
  std::vector<LossTerm> terms(const Output& output) const override;
};

}  // namespace deepwell
