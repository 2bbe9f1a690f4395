#include <algorithm>
#include <atomic>
#include <chrono>
#include <numeric>
#include <vector>

#include "deepwell/base/threads.h"
#include "deepwell/graph/leaves.h"
#include "deepwell/runtime/arena.h"
#include "deepwell/runtime/backend.h"
#include "deepwell/runtime/cpu/partial_sums.h"
#include "deepwell/runtime/profile.h"
#include "deepwell/runtime/row_form.h"

namespace deepwell {
namespace cpu {
namespace {

/// The widest tensor of a stage has about this many bytes in a tile: few enough to stay near the
/// first-level cache, and enough to hide the cost of calling a kernel.
constexpr std::int64_t kTileBytes = 16384;

/// A product goes through all of its matrix for each tile, which takes this many rows to repay.
constexpr std::int64_t kProductRows = 48;

/// Less work than this, in elements, is not worth a task of its own.
constexpr std::int64_t kTaskElements = 32768;

using Clock = std::chrono::steady_clock;
/// [call of a pass]: the time that it took. Empty unless the pass is profiled.
using Ticks = std::span<std::atomic<Clock::rep>>;

/// Operands and results have the same kind of view.
std::byte* to_read(const Array& array) { return const_cast<std::byte*>(array.read_bytes().data()); }

class CpuExecutable final : public Executable {
 public:
  explicit CpuExecutable(const Schedule& schedule)
      : buffers_(schedule.buffers), offsets_(buffers_.size()), addresses_(buffers_.size()) {
    for (const Stage& stage : schedule.stages) {
      Pass& pass = passes_.emplace_back(Pass{.tiled = stage.rows.has_value()});
      for (const Instruction& instruction : stage.instructions) {
        const Tensor& tensor = instruction.tensor;
        Call call{(instruction.sums ? make_adding_kernel : make_kernel)(tensor.node()),
                  access(tensor, {instruction.buffer, pass.tiled && !instruction.sums}),
                  instruction.sums, instruction.addresses};
        for (std::size_t index = 0; index < instruction.operands.size(); ++index) {
          call.operands.push_back(access(tensor->operands[index], instruction.operands[index]));
        }
        pass.calls.push_back(std::move(call));
        pass.sums |= instruction.sums;
        if (tensor->primitive->multiplications != nullptr &&
            is_fixed(instruction.sums ? tensor : tensor->operands[1]))
          pass.least_rows = kProductRows;
      }
    }
    for (std::size_t index = 0; index < buffers_.size(); ++index) {
      if (buffers_[index].kind == Buffer::Kind::stored)
        stored_.emplace_back(index, stored_array(buffers_[index].tensor));
    }
  }

  void run(const Bindings& bindings, std::span<const Array> inputs, std::span<const Array> results,
           FunctionRef<void(std::size_t)> after_stage) override {
    if (measure(bindings) || !planned_) plan();
    std::byte* arena = arena_.bytes().data();
    for (std::size_t index = 0; index < buffers_.size(); ++index) {
      const Buffer& buffer = buffers_[index];
      std::byte*& address = addresses_[index];
      if (buffer.kind == Buffer::Kind::input) address = to_read(inputs[buffer.position]);
      if (buffer.kind == Buffer::Kind::result) address = results[buffer.position].bytes().data();
      if (buffer.kind == Buffer::Kind::temporary) address = arena + offsets_[index];
    }
    for (const auto& [index, array] : stored_) addresses_[index] = to_read(array);
    for (std::size_t stage = 0; stage < passes_.size(); ++stage) {
      is_profiling() ? profile_pass(passes_[stage], bindings) : run_pass(passes_[stage], {});
      after_stage(stage);
    }
  }

 private:
  /// A shape, with its sizes in the present run. Many tensors share one.
  struct Layout {
    Shape shape;
    Dims dims;
    std::int64_t rows = 1;
    std::int64_t row_size = 1;
  };

  struct Access {
    int buffer;
    int layout;
    std::int64_t element_bytes;
    bool by_row;
    bool in_tile;
  };

  struct Call {
    Kernel kernel;
    Access result;
    bool sums;
    std::optional<int> addresses;
    std::vector<Access> operands;

    /// Something that has the rows of the stage.
    const Access& rows() const { return sums ? operands[0] : result; }
  };

  struct Pass {
    bool tiled = false;
    bool sums = false;
    std::vector<Call> calls;
    std::int64_t least_rows = 1;
    std::int64_t tile_rows = 0;
    std::int64_t task_rows = 0;
    std::int64_t row_work = 0;  // Elements.
    std::int64_t tile_bytes = 0;
  };

  struct Tile {
    std::int64_t first_row = 0;
    std::int64_t rows = 0;
    std::int64_t task = 0;
  };

  Access access(const Tensor& tensor, const Operand& operand) {
    auto layout = std::ranges::find(layouts_, tensor.shape(), &Layout::shape);
    if (layout == layouts_.end()) layout = layouts_.insert(layout, {tensor.shape()});
    return {operand.buffer, static_cast<int>(layout - layouts_.begin()), byte_size(tensor.dtype()),
            operand.by_row, buffers_[operand.buffer].kind == Buffer::Kind::tile};
  }

  std::int64_t row_bytes(const Access& access) const {
    return layouts_[access.layout].row_size * access.element_bytes;
  }

  /// Returns whether any size differs from the last run.
  bool measure(const Bindings& bindings) {
    bool changed = false;
    for (Layout& layout : layouts_) {
      const Dims dims = layout.shape.dims(bindings);
      if (dims == layout.dims) continue;
      layout.dims = dims;
      layout.rows = dims[0];
      layout.row_size = dims.count(1);
      changed = true;
    }
    return changed;
  }

  void plan() {
    planned_ = false;
    planner_.clear();
    for (Pass& pass : passes_) {
      if (pass.tiled) choose_tiles(pass);
      tile_planner_.clear();
      for (const Call& call : pass.calls) {
        const Access& made = call.result;
        const Buffer& buffer = buffers_[made.buffer];
        if (buffer.kind == Buffer::Kind::result) continue;
        const std::int64_t rows = made.in_tile ? pass.tile_rows : layouts_[made.layout].rows;
        offsets_[made.buffer] = (made.in_tile ? tile_planner_ : planner_)
                                    .place(rows * row_bytes(made), buffer.first, buffer.last);
      }
      pass.tile_bytes = tile_planner_.size();
    }
    arena_.reset(DType::boolean, {planner_.size()});
    planned_ = true;
  }

  void choose_tiles(Pass& pass) const {
    std::int64_t widest = 1;
    pass.row_work = 1;
    for (const Call& call : pass.calls) {
      std::int64_t elements = layouts_[call.rows().layout].row_size;
      widest = std::max(widest, row_bytes(call.rows()));
      for (const Access& operand : call.operands) {
        if (!operand.by_row) continue;
        widest = std::max(widest, row_bytes(operand));
        elements = std::max(elements, layouts_[operand.layout].row_size);
      }
      pass.row_work += elements;
    }
    pass.tile_rows = std::max(pass.least_rows, kTileBytes / widest);
    pass.task_rows = pass.tile_rows * (1 + kTaskElements / (pass.row_work * pass.tile_rows));
  }

  View whole_view(const Access& access) const {
    const Layout& layout = layouts_[access.layout];
    return {addresses_[access.buffer], layout.rows, layout.row_size, &layout.dims};
  }

  void run_pass(const Pass& pass, Ticks ticks) {
    if (!pass.tiled) return run_tile(pass, {}, ticks);
    const std::int64_t rows = layouts_[pass.calls[0].rows().layout].rows;
    if (pass.sums) plan_sums(pass, rows);
    const std::int64_t task_rows = pass.sums ? partial_.lane_rows() : pass.task_rows;
    parallel_ranges(rows, task_rows, [&](std::int64_t begin, std::int64_t end) {
      const std::int64_t task = begin / task_rows;
      if (pass.sums) partial_.clear(task);
      for (; begin < end; begin += pass.tile_rows) {
        run_tile(pass, {begin, std::min(pass.tile_rows, end - begin), task}, ticks);
      }
    });
    if (pass.sums) partial_.add_up();
  }

  void plan_sums(const Pass& pass, std::int64_t rows) {
    partial_.sums.clear();
    for (const Call& call : pass.calls) {
      if (!call.sums) continue;
      partial_.sums.push_back(
          {whole_view(call.result), buffers_[call.result.buffer].tensor.dtype()});
      if (call.addresses)
        partial_.sums.back().addresses = whole_view(call.operands[*call.addresses]);
    }
    partial_.plan(rows, pass.task_rows, rows * pass.row_work);
  }

  /// The calls share the pass's wall time in proportion to what they took on all threads.
  void profile_pass(const Pass& pass, const Bindings& bindings) {
    std::vector<std::atomic<Clock::rep>> ticks(pass.calls.size());
    const Clock::time_point start = Clock::now();
    run_pass(pass, ticks);
    const std::chrono::duration<double> wall = Clock::now() - start;
    const double total = std::accumulate(ticks.begin(), ticks.end(), 1.0);
    for (std::size_t index = 0; index < ticks.size(); ++index) {
      record_time(buffers_[pass.calls[index].result.buffer].tensor.node(), bindings,
                  wall.count() * static_cast<double>(ticks[index]) / total);
    }
  }

  void run_tile(const Pass& pass, const Tile& tile, Ticks ticks) const {
    // Each thread has its own. No kernel runs a program, so they are never in use twice.
    thread_local Array tile_memory;
    thread_local std::vector<View> operands;
    tile_memory.reset(DType::boolean, {pass.tile_bytes});
    std::byte* memory = tile_memory.bytes().data();

    const auto view = [&](const Access& access) {
      View part = whole_view(access);
      if (access.in_tile) part.data = memory + offsets_[access.buffer];
      if (access.by_row && !access.in_tile) part.data += tile.first_row * row_bytes(access);
      if (access.by_row) part.rows = tile.rows;
      return part;
    };
    std::size_t sums = 0;
    for (const Call& call : pass.calls) {
      const View result = call.sums ? partial_.part(tile.task, sums++) : view(call.result);
      if (result.size() == 0) continue;
      operands.clear();
      for (const Access& operand : call.operands) operands.push_back(view(operand));
      const Clock::time_point start = ticks.empty() ? Clock::time_point() : Clock::now();
      call.kernel(operands, result);
      if (!ticks.empty()) ticks[&call - pass.calls.data()] += (Clock::now() - start).count();
    }
  }

  std::vector<Buffer> buffers_;
  std::vector<std::pair<std::size_t, Array>> stored_;  // With their buffers.
  std::vector<Layout> layouts_;
  std::vector<Pass> passes_;
  std::vector<std::int64_t> offsets_;  // [buffer], in the arena or in a thread's tile memory.
  std::vector<std::byte*> addresses_;  // [buffer]
  ArenaPlanner planner_, tile_planner_;
  Array arena_;
  PartialSums partial_;  // Of the pass in hand.
  bool planned_ = false;
};

class CpuBackend final : public Backend {
 public:
  std::unique_ptr<Executable> compile(const Schedule& schedule) const override {
    return std::make_unique<CpuExecutable>(schedule);
  }
  std::string name() const override { return fmt::format("cpu ({})", cpu_instruction_set()); }
};

}  // namespace
}  // namespace cpu

const Backend& cpu_backend() {
  static const cpu::CpuBackend backend;
  return backend;
}

}  // namespace deepwell
