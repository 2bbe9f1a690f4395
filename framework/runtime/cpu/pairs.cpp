#include "deepwell/graph/pairs.h"

#include <vector>

#include "deepwell/base/threads.h"
#include "deepwell/runtime/cpu/gemm.h"
#include "deepwell/runtime/cpu/kernels.h"

namespace deepwell::cpu {
namespace {

using Index = std::int64_t;

constexpr Index kGroupsPerTask = 4;

struct Group {
  Index size, first_row, first_pair;
};

/// Calls `action` on each group that has rows, from several threads.
void for_each_group(const View& sizes, Index rows, Index pairs,
                    FunctionRef<void(const Group&)> action) {
  thread_local std::vector<Group> storage;
  std::vector<Group>& groups = storage;  // The caller's, also on the other threads.
  groups.clear();
  Group next{0, 0, 0};
  for (const Index size : checked_index(sizes, rows + 1)) {
    if (size > 0) groups.push_back({size, next.first_row, next.first_pair});
    next.first_row += size;
    next.first_pair += size * size;
    if (next.first_row > rows) break;
  }
  if (next.first_row != rows || next.first_pair != pairs) throw groups_error(rows, pairs);
  parallel_ranges(std::ssize(groups), kGroupsPerTask, [&](Index begin, Index end) {
    for (Index group = begin; group < end; ++group) action(groups[group]);
  });
}

template <class T>
void dot_pairs(Operands operands, const View& result) {
  const Index heads = result.row_size;
  const Index width = operands[0].dim(2);
  const Index stride = heads * width;
  for_each_group(operands[2], operands[0].rows, result.rows, [&](const Group& group) {
    thread_local std::vector<T> by_head;  // A product's columns have to be adjacent.
    const Index count = group.size * group.size;
    T* target = result.as<T>() + group.first_pair * heads;
    if (heads > 1) by_head.resize(count);
    for (Index head = 0; head < heads; ++head) {
      const Index offset = group.first_row * stride + head * width;
      gemm(Gemm<T>{.rows = group.size,
                   .columns = group.size,
                   .depth = width,
                   .a = {operands[0].as<T>() + offset, stride, 1},
                   .b = {operands[1].as<T>() + offset, 1, stride},
                   .c = heads > 1 ? by_head.data() : target,
                   .c_stride = group.size,
                   .accumulate = false});
      for (Index pair = 0; heads > 1 && pair < count; ++pair) {
        target[pair * heads + head] = by_head[pair];
      }
    }
  });
}

template <class T>
Kernel apply_kernel(bool transposed) {
  return [transposed](Operands operands, const View& result) {
    const Index heads = result.dim(1);
    const Index width = result.dim(2);
    const Index stride = heads * width;
    for_each_group(operands[2], result.rows, operands[0].rows, [&](const Group& group) {
      for (Index head = 0; head < heads; ++head) {
        const T* weights = operands[0].as<T>() + group.first_pair * heads + head;
        const Index offset = group.first_row * stride + head * width;
        const Index down = group.size * heads;
        gemm(Gemm<T>{
            .rows = group.size,
            .columns = width,
            .depth = group.size,
            .a = transposed ? Matrix<T>{weights, heads, down} : Matrix<T>{weights, down, heads},
            .b = {operands[1].as<T>() + offset, stride, 1},
            .c = result.as<T>() + offset,
            .c_stride = stride,
            .accumulate = false});
      }
    });
  };
}

}  // namespace

Kernel pair_kernel(const Node& node) {
  return for_floats(node.type.scalar.dtype, [&]<class T>(T) -> Kernel {
    if (node.primitive == &op::pair_dot) return dot_pairs<T>;
    if (node.primitive == &op::pair_apply) return apply_kernel<T>(node.get("transposed") != 0);
    return {};
  });
}

}  // namespace deepwell::cpu
