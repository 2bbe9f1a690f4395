#pragma once

// Everything needed to write tensor code.

#include "deepwell/graph/elementwise.h"  // IWYU pragma: export
#include "deepwell/graph/grad.h"         // IWYU pragma: export
#include "deepwell/graph/indexing.h"     // IWYU pragma: export
#include "deepwell/graph/layout.h"       // IWYU pragma: export
#include "deepwell/graph/leaves.h"       // IWYU pragma: export
#include "deepwell/graph/pairs.h"        // IWYU pragma: export
#include "deepwell/graph/products.h"     // IWYU pragma: export
#include "deepwell/graph/reductions.h"   // IWYU pragma: export
