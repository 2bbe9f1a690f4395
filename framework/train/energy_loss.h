#pragma once

#include "deepwell/train/loss.h"

namespace deepwell {

/// Errors in energy, forces and virial. Those of energy and virial are shown per atom.
struct EnergyLossSettings : LossSettings {
  Prefactor energy{0.02, 1};
  Prefactor force{1000, 1};
  Prefactor virial, atom_energy, weighted_force;
  std::string loss_func = "mse";
  bool use_huber = false;
  std::variant<double, std::vector<double>> huber_delta = 0.01;
  bool f_use_norm = false;
  std::optional<double> relative_f;
  bool intensive_ener_virial = false;
  bool use_default_pf = false;
  bool enable_atom_ener_coeff = false;

  void declare(Options& options) override;
  std::vector<std::string> kinds() const override { return {"ener", "spin"}; }
  std::vector<LossTerm> terms(const Output& output) const override;
  bool shows_total() const override { return true; }

 protected:
  /// Which entry of huber_delta applies.
  enum class Unit : std::uint8_t { of_energy, of_force, of_virial };

  /// What DeePMD-kit takes the inverse of the number of atoms in.
  virtual DType per_atom_dtype() const { return DType::float32; }
  /// The options that `ener_spin` has too. Those of the forces are *_pref_`force_name`.
  void declare_common(Options& options, const std::string& force_name);
  LossTerm energy_term() const;
  /// The term with the options *_pref_`name`, for the difference from `label`.
  LossTerm term(const std::string& name, Prefactor prefactor, const Field& label, Unit unit) const;
  /// The scores for errors that are shaped like the label.
  LossTerm::Scores score(const Comparison& comparison, const Field& label, const Tensor& error,
                         Unit unit) const;

 private:
  bool is_absolute() const { return loss_func == "mae"; }
  Tensor force_error(const Comparison& comparison) const;
  LossTerm force_term() const;
  LossTerm weighted_force_term() const;
};

}  // namespace deepwell
