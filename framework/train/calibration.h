#pragma once

#include <span>

#include "deepwell/potential/model.h"

namespace deepwell {

/// Gives a new model its statistics and its per-element offsets, from the training data.
void calibrate(Model& model, std::span<const System> systems);

}  // namespace deepwell
