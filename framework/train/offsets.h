#pragma once

#include <span>

#include "deepwell/potential/model.h"

namespace deepwell {

/// Sets the model's offsets to what best explains the labels from the formulas alone. A type that
/// has atomic labels gets their mean. The others come from a least-squares fit to the frames'
/// labels and, where the formulas leave that open, as a single one does, are the smallest that fit.
///
/// If the model has spreads, they become the deviation of what that leaves unexplained.
void fit_offsets(Model& model, std::span<const System> systems);

/// Adds the same fit to the offsets, for labels that are what the model leaves unexplained. Those
/// that its settings prescribe do not move.
void shift_offsets(Model& model, std::span<const System> residuals);

/// Sets the offsets that the model's settings prescribe.
void impose_fixed_offsets(Model& model);

}  // namespace deepwell
