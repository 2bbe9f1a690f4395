#pragma once

#include "deepwell/graph/rewrite.h"

namespace deepwell {

/// Rules that take a layer's product in a cheaper order: before its rows are gathered, and so once
/// for each atom and not for each edge, or through the thin factors of a low-rank term. Apply them
/// before differentiating, and the gradients gain as well.
const Rules& early_projections();

}  // namespace deepwell
