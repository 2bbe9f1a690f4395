#pragma once

#include "deepwell/graph/rewrite.h"

namespace deepwell {

/// Rules that multiply rows by a matrix before they are gathered, and so once for each atom and
/// not for each edge. Apply them before differentiating, and the gradients gain as well.
const Rules& early_projections();

}  // namespace deepwell
