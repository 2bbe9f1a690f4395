#include "deepwell/graph/products.h"

#include <algorithm>

#include "deepwell/base/sizes.h"
#include "deepwell/graph/orthonormal.h"
#include "deepwell/graph/pairs.h"
#include "deepwell/runtime/cuda/formulas.h"
#include "deepwell/runtime/cuda/queue.h"

// The jobs of products that are stages of their own: calls of cuBLAS, or of products.cuh.

namespace deepwell::cuda {
namespace {

// As in products.cuh.
constexpr std::int64_t kSide = 64, kStep = 16;
constexpr std::int64_t kPanelBytes = 2 * kStep * (kSide + 1) * std::int64_t{sizeof(double)};

/// A product with fewer multiplications is not worth a kernel of its own.
constexpr std::int64_t kTinyProduct = 16384;

/// Outer products of up to this many elements would leave most of a tile empty.
constexpr std::int64_t kThinOuterProduct = 2048;

bool is_at_most(const Extent& extent, std::int64_t limit) {
  return extent.is_static() && extent.value() <= limit;
}

class ProductWriter {
 public:
  ProductWriter(const Instruction& instruction, Places& places, std::vector<Job>& jobs)
      : instruction_(instruction),
        tensor_(instruction.tensor),
        places_(places),
        jobs_(jobs),
        out_(places, Job::Kind::products) {
    out_.job.nodes = {tensor_};
  }

  void matmul() {
    const bool a_is_turned = tensor_->get("transpose_a") != 0;
    const bool b_is_turned = tensor_->get("transpose_b") != 0;
    const Sizes sizes{tensor_.shape().part(0, tensor_.rank() - 2).count(), tensor_.extent(-2),
                      tensor_.extent(-1), operand(0).extent(a_is_turned ? -2 : -1)};
    // A graph fixes the sizes that cuBLAS is given, so it gets the capacities. That is harmless
    // where they only add to the end of each operand.
    const auto has_fixed_rows = [](const Tensor& tensor) {
      return tensor.shape()
          .part(tensor.rank() == 2 ? 1 : tensor.rank() - 2, tensor.rank())
          .count()
          .is_static();
    };
    if (has_fixed_rows(tensor_) && std::ranges::all_of(tensor_->operands, has_fixed_rows))
      return call_blas(/*pads=*/!sizes.depth.is_static());
    call_tiled("matmul", sizes, lines(0, sizes.rows, sizes.depth, a_is_turned),
               lines(1, sizes.columns, sizes.depth, !b_is_turned), sizes.count);
    finish_tiled(sizes);
  }

  void segment_matmul() {
    const Sizes sizes{1, tensor_.extent(0), tensor_.extent(1), operand(0).extent(1)};
    call_tiled("segment_matmul", sizes, lines(0, sizes.rows, sizes.depth, false),
               lines(1, sizes.columns, sizes.depth, tensor_->get("transposed") == 0),
               operand(1).extent(0), 2);
    finish_tiled(sizes);
  }

  void segment_outer() {
    const Sizes sizes{1, tensor_.extent(1), tensor_.extent(2), operand(0).extent(0)};
    for (int left = 1; left < std::ssize(tensor_->operands); left += 2) {
      call_tiled("segment_outer", sizes, lines(left, sizes.rows, sizes.depth, true),
                 lines(left + 1, sizes.columns, sizes.depth, true), tensor_.extent(0), 0);
    }
    finish_tiled(sizes);
  }

  void pairs() {
    const bool is_dot = tensor_.is(op::pair_dot);
    const Tensor& rows = operand(1);
    const Extent& count = operand(2).extent(0);
    const int groups = places_.add_temporary({count, 3}, DType::int32);

    JobWriter finder(places_, Job::Kind::loops);
    finder.line("const int* sizes = {};", finder.reading(instruction_.operands[2].buffer));
    finder.line("const Index count = {};", finder(count));
    finder.line("const Index rows = {};", finder(rows.extent(0)));
    finder.line("const Index pairs = {};", finder((is_dot ? tensor_ : operand(0)).extent(0)));
    finder.line("find_groups(sizes, (Group*){}, count, rows, pairs, fault);",
                finder.writing(groups));
    finder.job.spread = [](const Bindings&, std::int64_t) { return Spread{1, 0, 16 * kThreads}; };
    jobs_.push_back(std::move(finder.job));

    call(tensor_->primitive->name,
         {"(Group*)" + out_.reading(groups), out_(count), out_(rows.extent(1)),
          out_(rows.extent(2)), reading(0), reading(1), out_.writing(instruction_.buffer)},
         is_dot                            ? ""
         : tensor_->get("transposed") != 0 ? ", true"
                                           : ", false");
    finish_with_blocks(count * rows.extent(1));
  }

  void orthonormal_rows() {
    const int work = places_.add_temporary(tensor_.shape(), tensor_.dtype());
    call("orthonormal_rows",
         {reading(0), out_.writing(work), out_.writing(instruction_.buffer),
          out_(tensor_.extent(0)), out_(tensor_.extent(1)), out_(tensor_.extent(2))});
    finish_with_blocks(tensor_.extent(0));
  }

 private:
  struct Sizes {
    Extent count, rows, columns, depth;
  };

  const Tensor& operand(int position) const { return tensor_->operands[position]; }
  std::string reading(int position) { return out_.reading(instruction_.operands[position].buffer); }

  std::string lines(int position, const Extent& count, const Extent& depth, bool depth_is_first) {
    const std::string data = reading(position);
    return depth_is_first ? fmt::format("{{{}, 1, {}}}", data, out_(count))
                          : fmt::format("{{{}, {}, 1}}", data, out_(depth));
  }

  void call(std::string_view function, std::initializer_list<std::string> arguments,
            std::string_view rest = "") {
    std::string list = "blocks";
    for (const std::string& argument : arguments) list += ", " + argument;
    out_.line("{}<{}>({}{});", function, type_name(tensor_.dtype()), list, rest);
  }

  void call_tiled(std::string_view function, const Sizes& sizes, const std::string& a,
                  const std::string& b, const Extent& matrices, std::optional<int> index = {}) {
    const std::string rest = index ? fmt::format(", {}, fault", reading(*index)) : "";
    call(function,
         {"table[0]", a, b, out_.writing(instruction_.buffer), out_(matrices), out_(sizes.rows),
          out_(sizes.columns), out_(sizes.depth)},
         rest);
  }

  /// Too few tiles to fill the GPU are cut along the depth.
  void finish_tiled(const Sizes& sizes) {
    out_.job.spread = [sizes](const Bindings& capacities, std::int64_t processors) {
      const std::int64_t tiles = std::max<std::int64_t>(
          1, sizes.count.value(capacities) * divide_up(sizes.rows.value(capacities), kSide) *
                 divide_up(sizes.columns.value(capacities), kSide));
      const std::int64_t depth = sizes.depth.value(capacities);
      const std::int64_t slice =
          std::max(2 * kStep, round_up(divide_up(depth, divide_up(2 * processors, tiles)), kStep));
      return Spread{blocks_for(tiles * divide_up(depth, slice) * kThreads, processors), slice,
                    kPanelBytes};
    };
    jobs_.push_back(clearing_job(instruction_.buffer, "Sum", places_));
    jobs_.push_back(std::move(out_.job));
  }

  void finish_with_blocks(const Extent& blocks) {
    out_.job.spread = [blocks](const Bindings& capacities, std::int64_t processors) {
      return Spread{blocks_for(blocks.value(capacities) * kThreads, processors), 0, kPanelBytes};
    };
    jobs_.push_back(std::move(out_.job));
  }

  void call_blas(bool pads) {
    if (pads) {
      for (const Operand& factor : instruction_.operands)
        jobs_.push_back(padding_job(factor.buffer, places_));
    }
    jobs_.push_back(outside_job(Job::Kind::blas, instruction_));
  }

  const Instruction& instruction_;
  const Tensor& tensor_;
  Places& places_;
  std::vector<Job>& jobs_;
  JobWriter out_;
};

}  // namespace

bool add_product_jobs(const Instruction& instruction, Places& places, std::vector<Job>& jobs) {
  const Tensor& tensor = instruction.tensor;
  if (tensor.shape().count() == 0) return false;
  ProductWriter writer(instruction, places, jobs);
  if (tensor.is(op::pair_dot) || tensor.is(op::pair_apply)) {
    writer.pairs();
  } else if (tensor.is(op::orthonormal_rows)) {
    writer.orthonormal_rows();
  } else if (tensor.is(op::segment_matmul)) {
    writer.segment_matmul();
  } else if (tensor.is(op::segment_outer) &&
             !is_at_most(term_width(tensor.node()), kThinOuterProduct)) {
    writer.segment_outer();
  } else if (tensor.is(op::matmul) &&
             !is_at_most(op::matmul.multiplications(tensor.node()), kTinyProduct)) {
    writer.matmul();
  } else {
    return false;
  }
  return true;
}

}  // namespace deepwell::cuda
