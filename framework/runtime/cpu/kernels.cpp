#include "deepwell/runtime/cpu/kernels.h"

#include <algorithm>

#include "deepwell/graph/host_map.h"

namespace deepwell::cpu {

Kernel make_kernel(const Node& node) {
  if (const HostMap::Function* function = HostMap::function_of(node)) {
    return [function](Operands operands, const View& result) {
      const std::span rows(result.as<double>(), result.size());
      std::copy_n(operands[0].as<double>(), rows.size(), rows.begin());
      (*function)(rows, result.row_size);
    };
  }
  for (const auto family : {elementwise_kernel, layout_kernel, pair_kernel, product_kernel,
                            special_kernel, sum_kernel}) {
    if (Kernel kernel = family(node)) return kernel;
  }
  throw Error("the CPU back end has no kernel for {} of {}", node.primitive->name, node.type);
}

std::span<const std::int32_t> checked_index(const View& index, std::int64_t bound) {
  const std::span<const std::int32_t> entries(index.as<std::int32_t>(), index.rows);
  const auto limit = static_cast<std::uint32_t>(std::min<std::int64_t>(bound, 1LL << 31));
  const auto outside = [&](std::int32_t entry) {
    return static_cast<std::uint32_t>(entry) >= limit;
  };
  int any_outside = 0;  // Without an early exit, the loop vectorises.
  for (const std::int32_t entry : entries) any_outside |= static_cast<int>(outside(entry));
  if (any_outside != 0) {
    throw Error("index {} is outside the {} rows that it addresses",
                *std::ranges::find_if(entries, outside), bound);
  }
  return entries;
}

}  // namespace deepwell::cpu
