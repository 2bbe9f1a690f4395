#pragma once

#include <memory>
#include <string_view>

#include "deepwell/base/random.h"
#include "deepwell/potential/model.h"

namespace deepwell::testing {

/// A small se_e2_a model of O and H. `patch` is a JSON merge patch for its settings.
ModelSettings small_settings(std::string_view patch = "{}");

/// Random offsets and environment statistics, with a mean, so that empty slots matter.
void randomise_statistics(Model& model, Rng& rng);

/// A model of those settings, with such statistics.
std::unique_ptr<Model> small_model(std::string_view patch = "{}");

/// The settings in model_cases.json, by name: small models of O, H and Cu.
const Json& model_cases();

/// One of those. Every weight is drawn anew, since some start at zero and would hide what follows.
std::unique_ptr<Model> random_model(const std::string& name, Rng& rng);

/// Atoms of types 0 and 1, at least 0.8 Å apart, in a triclinic cell with sides near 5 Å.
Frame random_frame(Rng& rng, int atoms);

}  // namespace deepwell::testing
