#pragma once

#include "deepwell/formats/deepmd/part.h"
#include "deepwell/potential/model.h"

// DeePMD-kit keeps a spin model as a backbone: an ordinary model that has the virtual types too.

namespace deepwell::deepmd {

/// Our settings, from our settings for a backbone, and those of the spins.
Json settings_with_spin(Json backbone, const Json& spin);

/// Reads or writes a file, as Part's static functions do.
using Transfer = FunctionRef<void(const Types&, const State&, Part::Describe)>;

/// Runs `transfer` on the description of the model, which goes by its backbone if it has spin.
/// `settings` are its own, with every default filled in.
void transfer_model(Model& model, const Json& settings, Transfer transfer);

}  // namespace deepwell::deepmd
