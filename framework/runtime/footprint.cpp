#include "deepwell/runtime/footprint.h"

#include "deepwell/base/error.h"
#include "deepwell/graph/ops.h"
#include "deepwell/graph/scalar_function.h"
#include "deepwell/graph/tables.h"
#include "deepwell/runtime/arena.h"

namespace deepwell {
namespace {

std::int64_t bytes_of(const Buffer& buffer, const Bindings& bindings) {
  constexpr std::int64_t kMostBytes = std::int64_t{1} << 44;  // So that no sum of them overflows.
  const Tensor& tensor = buffer.tensor;
  const std::int64_t bytes = (tensor.shape().count() * byte_size(tensor.dtype())).value(bindings);
  if (bytes > kMostBytes) throw Error("no memory holds {}", tensor);
  return bytes;
}

}  // namespace

double flop_count(const Node& node, const Bindings& bindings) {
  const auto count = [&](const Extent& extent) {
    return static_cast<double>(extent.value(bindings));
  };
  const Primitive* primitive = node.primitive;
  if (!is_floating(node.type.scalar.dtype)) return 0;
  if (primitive->multiplications != nullptr) return 2 * count(primitive->multiplications(node));
  for (const Primitive* reduction : {&op::sum, &op::max, &op::scatter_add, &op::segment_max}) {
    if (primitive == reduction) return count(node.operands[0].shape().count());
  }
  for (const Primitive* mover : {&op::cast, &op::select, &op::stop_gradient}) {
    if (primitive == mover) return 0;
  }
  const bool computes =
      primitive->elementwise || primitive == &op::scalar_function || primitive == &op::chebyshev;
  return computes ? count(node.type.shape.count()) : 0;
}

PlannedMemory planned_memory(const Schedule& schedule, const Bindings& bindings) {
  PlannedMemory memory;
  for (const Buffer& buffer : schedule.buffers) {
    if (buffer.kind == Buffer::Kind::input) memory.inputs += bytes_of(buffer, bindings);
    if (buffer.kind == Buffer::Kind::stored) memory.stored += bytes_of(buffer, bindings);
    if (buffer.kind == Buffer::Kind::result) memory.results += bytes_of(buffer, bindings);
  }
  ArenaPlanner planner;
  for (const Stage& stage : schedule.stages) {
    for (const Instruction& instruction : stage.instructions) {
      const Buffer& buffer = schedule.buffers[instruction.buffer];
      if (buffer.kind != Buffer::Kind::temporary) continue;
      planner.place(bytes_of(buffer, bindings), buffer.first, buffer.last);
    }
  }
  memory.arena = planner.size();
  return memory;
}

}  // namespace deepwell
