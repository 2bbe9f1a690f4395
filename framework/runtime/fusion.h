#pragma once

#include <vector>

#include "deepwell/graph/tensor.h"

namespace deepwell {

/// Divides the nodes of a lowered graph into stages, in the order in which they run. A stage is one
/// node that needs its operands whole, or any number over the same rows (row_form.h). A node may be
/// in several stages, where computing it again is cheaper than storing it. Leaves and aliases are
/// in none.
std::vector<Tensors> fuse(const Tensors& results);

}  // namespace deepwell
