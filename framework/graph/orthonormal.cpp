#include "deepwell/graph/orthonormal.h"

#include "deepwell/base/error.h"

namespace deepwell {

constexpr Primitive op::orthonormal_rows{
    "orthonormal_rows", [](const Node& node) {
      const Tensor& x = node.operands[0];
      if (!is_floating(x.dtype()) || x.rank() != 3 || x.extent(1).value() > x.extent(2).value())
        throw Error("{} is not a stack of wide or square matrices", x.type());
      return x.type();
    }};

Tensor orthonormal_rows(const Tensor& matrices) { return apply(op::orthonormal_rows, {matrices}); }

}  // namespace deepwell
