#include "deepwell/graph/layout.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include "deepwell/graph/indexing.h"
#include "deepwell/graph/leaves.h"
#include "deepwell/runtime/cpu/kernels.h"

namespace deepwell::cpu {
namespace {

/// Below this many elements, a run is not worth a loop of its own.
constexpr std::int64_t kShortRun = 8;

/// A copy between two strided arrays: all that transposing, expanding, slicing and joining need.
class StridedCopy {
 public:
  /// Adds an axis inside those before it. Strides count elements.
  void add_axis(std::int64_t length, std::int64_t source_stride, std::int64_t target_stride) {
    if (length == 1) return;
    const Loop inner{length, source_stride, target_stride};
    Loop* outer = depth_ > 0 ? &loops_[depth_ - 1] : nullptr;
    if (outer && outer->source == length * source_stride &&
        outer->target == length * target_stride) {
      *outer = {outer->length * length, source_stride, target_stride};
    } else {
      loops_[depth_++] = inner;
    }
  }

  template <class Bits>
  void run(const std::byte* source, std::byte* target) {
    if (depth_ == 0) loops_[depth_++] = {1, 1, 1};
    // Rows of three or four numbers are common. Going down the columns is faster then.
    if (depth_ > 1 && loops_[depth_ - 1].length < std::min(kShortRun, loops_[depth_ - 2].length)) {
      std::swap(loops_[depth_ - 1], loops_[depth_ - 2]);
    }
    copy(0, reinterpret_cast<const Bits*>(source), reinterpret_cast<Bits*>(target));
  }

 private:
  struct Loop {
    std::int64_t length, source, target;
  };

  template <class Bits>
  void copy(int level, const Bits* source, Bits* target) const {
    const Loop loop = loops_[level];
    if (level + 1 == depth_) {
      copy_run(loop, source, target);
    } else if (level + 2 == depth_) {
      const Loop inner = loops_[level + 1];
      for (std::int64_t at = 0; at < loop.length; ++at) {
        copy_run(inner, source + at * loop.source, target + at * loop.target);
      }
    } else {
      for (std::int64_t at = 0; at < loop.length; ++at) {
        copy(level + 1, source + at * loop.source, target + at * loop.target);
      }
    }
  }

  template <class Bits>
  static void copy_run(const Loop& loop, const Bits* source, Bits* target) {
    if (loop.target == 1 && loop.source == 1) {
      std::memcpy(target, source, loop.length * sizeof(Bits));
    } else if (loop.target == 1 && loop.source == 0) {
      std::fill_n(target, loop.length, Bits{*source});
    } else {
#pragma GCC unroll 4
      for (std::int64_t at = 0; at < loop.length; ++at) {
        target[at * loop.target] = source[at * loop.source];
      }
    }
  }

  std::array<Loop, kMaxRank> loops_{};
  int depth_ = 0;
};

/// Copies a box with the dims of `box` between the corners of two tensors of its rank.
template <class Bits>
void copy_box(const View& box, const View& source, const View& target) {
  if (box.size() == 0) return;
  StridedCopy copy;
  for (int axis = 0; axis < box.rank(); ++axis) {
    copy.add_axis(box.dim(axis), source.stride(axis), target.stride(axis));
  }
  copy.run<Bits>(source.data, target.data);
}

template <class Bits>
Kernel transpose_kernel(const Dims& order) {
  return [&order](Operands operands, const View& result) {
    StridedCopy copy;
    for (int axis = 0; axis < result.rank(); ++axis) {
      const auto source_axis = static_cast<int>(order[axis]);
      copy.add_axis(result.dim(axis), operands[0].stride(source_axis), result.stride(axis));
    }
    copy.run<Bits>(operands[0].data, result.data);
  };
}

template <class Bits>
void expand(Operands operands, const View& result) {
  const View& source = operands[0];
  StridedCopy copy;
  for (int axis = 0; axis < result.rank(); ++axis) {
    const int source_axis = axis - (result.rank() - source.rank());
    const bool repeats = source_axis < 0 || source.dim(source_axis) == 1;
    copy.add_axis(result.dim(axis), repeats ? 0 : source.stride(source_axis), result.stride(axis));
  }
  copy.run<Bits>(source.data, result.data);
}

template <class Bits>
Kernel slice_kernel(int axis, std::int64_t begin) {
  return [=](Operands operands, const View& result) {
    View source = operands[0];
    source.data += begin * source.stride(axis) * std::int64_t{sizeof(Bits)};
    copy_box<Bits>(result, source, result);
  };
}

template <class Bits>
Kernel concatenate_kernel(int axis) {
  return [=](Operands parts, View target) {
    for (const View& part : parts) {
      copy_box<Bits>(part, part, target);
      target.data += part.dim(axis) * target.stride(axis) * std::int64_t{sizeof(Bits)};
    }
  };
}

template <class Bits>
void gather_rows(Operands operands, const View& result) {
  const Bits* source = operands[0].as<Bits>();
  const auto index = checked_index(operands[1], operands[0].rows);
  const std::int64_t width = result.row_size;
  Bits* target = result.as<Bits>();
  if (width >= kShortRun) {
    for (const std::int32_t row : index) target = std::copy_n(source + row * width, width, target);
    return;
  }
  for (std::int64_t column = 0; column < width; ++column) {
    for (std::int64_t row = 0; row < std::ssize(index); ++row) {
      target[row * width + column] = source[index[row] * width + column];
    }
  }
}

void count_up(Operands /*operands*/, const View& result) {
  std::iota(result.as<std::int32_t>(), result.as<std::int32_t>() + result.rows, 0);
}

void count_rows(Operands operands, const View& result) {
  *result.as<std::int64_t>() = operands[0].rows;
}

}  // namespace

Kernel layout_kernel(const Node& node) {
  const Primitive* primitive = node.primitive;
  if (primitive == &op::iota) return count_up;
  if (primitive == &op::extent_value) return count_rows;
  return for_bits(node.type.scalar.dtype, [&]<class Bits>(Bits) -> Kernel {
    if (primitive == &op::transpose) return transpose_kernel<Bits>(node.get<Dims>("order"));
    if (primitive == &op::broadcast) return expand<Bits>;
    if (primitive == &op::slice) return slice_kernel<Bits>(node.axis(), node.get("begin"));
    if (primitive == &op::concatenate) return concatenate_kernel<Bits>(node.axis());
    if (primitive == &op::gather) return gather_rows<Bits>;
    return {};
  });
}

}  // namespace deepwell::cpu
