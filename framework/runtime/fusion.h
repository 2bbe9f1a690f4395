#pragma once

#include <vector>

#include "deepwell/runtime/row_form.h"

namespace deepwell {

struct Member {
  Tensor tensor;
  RowForm form;
};

/// Divides the nodes of a lowered graph into stages, in the order in which they run. A stage is one
/// node that needs its operands whole, or any number over the same rows (row_form.h). A node may be
/// in several stages, where computing it again is cheaper than storing it. Leaves and aliases are
/// in none.
std::vector<std::vector<Member>> fuse(const Tensors& results, std::int64_t fused_multiplications);

}  // namespace deepwell
