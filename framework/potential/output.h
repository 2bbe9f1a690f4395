#pragma once

#include <optional>
#include <utility>

#include "deepwell/potential/batch.h"

namespace deepwell {

/// What a potential predicts, by the names of the labels.
inline Field energy_label() { return {"energy", 1, false}; }
inline Field atom_energy_label() { return {"atom_ener", 1, true}; }
inline Field force_label() { return {"force", 3, true}; }
inline Field magnetic_force_label() { return {"force_mag", 3, true}; }
inline Field force_weights() { return {"atom_pref", 1, true}; }
inline Field virial_label() { return {"virial", 9, false}; }
inline Field atom_virial_label() { return {"atom_virial", 9, true}; }

/// What a model predicts. Losses, statistics, the evaluator and `test` all go by this.
struct Output {
  /// Of something other than an energy, with the labels `name` and atom_`name`.
  static Output named(std::string kind, const std::string& name, std::int64_t width);

  /// Whether the frame has the label of the whole, or of its atoms.
  bool is_labelled(const Frame& frame) const {
    return frame.find(total.name) != nullptr || frame.find(per_atom.name) != nullptr;
  }

  /// Decides which losses fit, and what `test` prints.
  std::string kind = "ener";
  Field total = energy_label();
  Field per_atom = atom_energy_label();
  /// Whether forces and a virial follow from it.
  bool is_energy = true;
  /// Whether a frame's value is the mean over its atoms, and not their sum.
  bool intensive = false;
  /// Whether the network's output is multiplied by the spread of the labels.
  bool standardised = false;
  /// Whether each type has an offset of its own.
  bool distinguish_types = true;
};

/// [type]: the offsets that settings prescribe, each of the output's width.
using FixedOffsets = std::vector<std::optional<std::vector<double>>>;

/// All that is predicted for a batch: [frame, width] or [atom, width], in float64, with atoms in
/// the batch's order.
class Observables {
 public:
  /// Adds a quantity, or replaces the one of that name.
  void set(const Field& field, const Tensor& value);
  const Tensor& at(const Field& field) const;

  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

 private:
  std::vector<std::pair<Field, Tensor>> entries_;
};

/// Sets the forces, eV/Å, and the virial, eV, that follow from the atoms' energies, [atom, 1].
void derive_forces(const Batch& batch, const Tensor& atom_energies, Observables& observables);

/// [atom, 9], eV: for atom j, the sum over i of -dE_i/dr_j ⊗ (r_j - r_i). `positions` is [atom, 3].
/// They matter only where an energy depends on the neighbours of other atoms, and elsewhere may be
/// undefined, which saves three backward passes.
Tensor atom_virials(const Batch& batch, const Tensor& atom_energies, const Tensor& positions);

/// [atom, 9], eV: the virial of each edge, in halves for its two atoms.
Tensor shared_atom_virials(const Batch& batch, const Tensor& atom_energies);

}  // namespace deepwell
