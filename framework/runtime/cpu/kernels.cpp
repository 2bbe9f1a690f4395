#include "deepwell/runtime/cpu/kernels.h"

#include <algorithm>

#include "deepwell/base/threads.h"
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
  for (const auto family : {elementwise_kernel, layout_kernel, orthonormal_kernel, pair_kernel,
                            thin_product_kernel, product_kernel, special_kernel, sum_kernel}) {
    if (Kernel kernel = family(node)) return kernel;
  }
  throw Error("the CPU back end has no kernel for {} of {}", node.primitive->name, node.type);
}

Kernel make_adding_kernel(const Node& node) {
  for (const auto family : {thin_adding_kernel, product_adding_kernel, sum_adding_kernel}) {
    if (Kernel kernel = family(node)) return kernel;
  }
  throw Error("the CPU back end cannot add up {} of {}", node.primitive->name, node.type);
}

Kernel from_zero(Kernel adding, const Node& node) {
  return [adding = std::move(adding), bytes = byte_size(node.type.scalar.dtype)](
             Operands operands, const View& result) {
    // Scanning twice pays only if adding a row costs much more than skipping it.
    const bool is_large = result.row_size >= 32 && operands[0].rows * result.row_size >= 32768;
    const std::int64_t parts = is_large ? usable_threads() : 1;
    parallel_ranges(result.rows, (result.rows + parts - 1) / parts,
                    [&](std::int64_t begin, std::int64_t end) {
                      const View own{result.data + begin * result.row_size * bytes, end - begin,
                                     result.row_size, result.whole, begin};
                      std::fill_n(own.data, own.size() * bytes, std::byte{0});
                      adding(operands, own);
                    });
  };
}

std::span<const std::int32_t> checked_index(const View& index, std::int64_t bound) {
  const std::span<const std::int32_t> entries(index.as<std::int32_t>(), index.rows);
  if (!entries.empty()) index_range(entries, bound);
  return entries;
}

}  // namespace deepwell::cpu
