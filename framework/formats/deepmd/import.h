#pragma once

#include "deepwell/formats/deepmd/tree.h"

namespace deepwell::deepmd {

/// The record of the Model that gives the same numbers. Throws, naming the part, if the tree holds
/// anything that such a model would not reproduce.
Record import_model(const Tree& tree);

}  // namespace deepwell::deepmd
