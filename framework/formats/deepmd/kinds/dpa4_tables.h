#pragma once

#include "deepwell/formats/deepmd/part.h"
#include "deepwell/potential/descriptor/dpa4/settings.h"

namespace deepwell::deepmd {

/// The indices and constants that DeePMD-kit stores among DPA-4's weights, and insists on reading
/// back. They all follow from the settings. `part` is the descriptor.
State dpa4_tables(const Dpa4Settings& settings, const Part& part);

}  // namespace deepwell::deepmd
