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

template <class T>
void remainders(Operands operands, const View& result) {
  const auto element = [&](int operand, std::int64_t at) {
    return operands[operand].as<T>()[operands[operand].size() == 1 ? 0 : at];
  };
  for (std::int64_t at = 0; at < result.size(); ++at)
    result.as<T>()[at] = std::fmod(element(0, at), element(1, at));
}

}  // namespace

Kernel special_kernel(const Node& node) {
  return for_floats(node.type.scalar.dtype, [&]<class T>(T) -> Kernel {
    if (node.primitive == &op::erf) return one_by_one<T>([](T x) { return std::erf(x); });
    if (node.primitive == &op::atan) return one_by_one<T>([](T x) { return std::atan(x); });
    if (node.primitive == &op::fmod) return remainders<T>;
    return {};
  });
}

}  // namespace deepwell::cpu
