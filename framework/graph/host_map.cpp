#include "deepwell/graph/host_map.h"

#include <utility>

#include "deepwell/base/error.h"

namespace deepwell {
namespace {

TensorType infer_host_map(const Node& node) {
  const Tensor& rows = node.operands[0];
  if (rows.dtype() != DType::float64 || rows.rank() == 0) {
    throw Error("the host maps rows of float64, not {}", rows.type());
  }
  return rows.type();
}

}  // namespace

HostMap::HostMap(Function map, Function transpose)
    : map_{{"host_map", infer_host_map, pull_back}, std::move(map), &transpose_},
      transpose_{{"host_map_transpose", infer_host_map, pull_back}, std::move(transpose), &map_} {}

const HostMap::Function* HostMap::function_of(const Node& node) {
  if (node.primitive->pullback != pull_back) return nullptr;
  return &static_cast<const Direction*>(node.primitive)->function;
}

Tensor HostMap::pull_back(const Tensor& result, const Tensor& gradient, int /*operand*/) {
  return apply(*static_cast<const Direction*>(result->primitive)->opposite, {gradient});
}

}  // namespace deepwell
