#include "deepwell/graph/orthonormal.h"

#include <Eigen/QR>

#include "deepwell/base/threads.h"
#include "deepwell/runtime/cpu/kernels.h"

namespace deepwell::cpu {
namespace {

template <class T>
void orthonormalise(Operands operands, const View& result) {
  using Columns = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;  // Our rows.
  parallel_for(result.rows, [&](std::int64_t matrix) {
    const auto in = [&](const View& view) {
      return Eigen::Map<Columns>(view.as<T>() + matrix * view.row_size, view.dim(2), view.dim(1));
    };
    const Eigen::HouseholderQR<Columns> factors(in(operands[0]));
    in(result) = factors.householderQ() * Columns::Identity(result.dim(2), result.dim(1));
  });
}

}  // namespace

Kernel orthonormal_kernel(const Node& node) {
  if (node.primitive != &op::orthonormal_rows) return {};
  return for_floats(node.type.scalar.dtype, []<class T>(T) -> Kernel { return orthonormalise<T>; });
}

}  // namespace deepwell::cpu
