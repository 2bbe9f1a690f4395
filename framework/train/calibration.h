#pragma once

#include <span>

#include "deepwell/potential/model.h"

namespace deepwell {

/// Gives a new model its statistics and its per-element energies, from the training data.
void calibrate(Model& model, std::span<const System> systems);

/// [type], eV: the energies per atom that best explain the frames' energies from their formulas
/// alone. Where the formulas leave that open, as a single one does, the smallest such energies.
std::vector<double> fit_energy_offsets(const Model& model, std::span<const System> systems);

}  // namespace deepwell
