#include "deepwell/graph/special.h"

#include <algorithm>
#include <cmath>

#include "deepwell/runtime/cpu/kernels.h"

namespace deepwell::cpu {
namespace {

template <class T, class Function>
Kernel one_by_one(Function function) {
  return [function](Operands operands, const View& result) {
    const T* x = operands[0].as<T>();
    std::transform(x, x + result.size(), result.as<T>(), function);
  };
}

}  // namespace

Kernel special_kernel(const Node& node) {
  return for_floats(node.type.scalar.dtype, [&]<class T>(T) -> Kernel {
    if (node.primitive == &op::erf) return one_by_one<T>([](T x) { return std::erf(x); });
    if (node.primitive == &op::atan) return one_by_one<T>([](T x) { return std::atan(x); });
    return {};
  });
}

}  // namespace deepwell::cpu
