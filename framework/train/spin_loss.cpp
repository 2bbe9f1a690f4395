#include "deepwell/train/spin_loss.h"

#include <utility>

namespace deepwell {
namespace {

/// [atom, 1]: 1 for the atoms that a term counts, and 0 for the others.
using Mask = Tensor (*)(const Comparison&);

/// Unlike `ener`, this loss counts the atoms of atom_exclude_types too, as in DeePMD-kit.
Tensor all_atoms(const Comparison& comparison) { return full(comparison.included.type(), 1); }

Tensor magnetic_atoms(const Comparison& comparison) {
  const std::vector<double> scales = comparison.model.settings().atomic->virtual_scales();
  const Tensor by_type = constant(Array({std::ssize(scales), 1}, scales));
  return gather(cast(by_type > 0, DType::float64), comparison.batch.atom_type);
}

LossTerm counting(Mask mask, LossTerm term) {
  term.score = [mask, score = std::move(term.score)](Comparison comparison) {
    comparison.included = mask(comparison);
    comparison.atoms = maximum(comparison.batch.per_frame(comparison.included), 1);
    return score(comparison);
  };
  return term;
}

}  // namespace

void SpinLossSettings::declare(Options& options) {
  declare_common(options, "fr");
  magnetic_force.declare(options, "fm", "the magnetic forces in `force_mag`");
  options.refuse("start_pref_pf", "0");
  options.refuse("limit_pref_pf", "0");
  options.refuse("relative_f");
}

std::vector<LossTerm> SpinLossSettings::terms(const Output& output) const {
  LossTerm real_force = term("fr", force, force_label(), Unit::of_force);
  real_force.is_vital = true;
  return {
      counting(all_atoms, term("ae", atom_energy, output.per_atom, Unit::of_energy)),
      counting(all_atoms, energy_term()), counting(all_atoms, real_force),
      counting(magnetic_atoms, term("fm", magnetic_force, magnetic_force_label(), Unit::of_force)),
      counting(all_atoms, term("v", virial, virial_label(), Unit::of_virial))};
}

}  // namespace deepwell
