#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <ranges>

#include "deepwell/base/sizes.h"
#include "deepwell/graph/leaves.h"
#include "deepwell/runtime/arena.h"
#include "deepwell/runtime/cuda/formulas.h"
#include "deepwell/runtime/cuda/queue.h"

// A block takes a stage through one tile of rows at a time. Operations that each need only the same
// element of the last share a loop, and hand over in registers. The others wait at a barrier, and
// hand over in shared memory. A stage that needs no barrier needs no tiles either.

namespace deepwell::cuda {
namespace {

/// One block does so many operations in about the time that it takes to start a kernel.
constexpr std::int64_t kSmallWork = 16384;

/// Bytes. With tiles of this size, a processor holds several blocks at once.
constexpr std::int64_t kUsualTileBytes = 32 << 10;

/// Every row in a tile takes a multiple of the widest element.
constexpr std::int64_t kGrain = 8;

/// The team of all the job's threads.
constexpr std::string_view kWholeTeam =
    "const Team team{blocks.member * kThreads + threadIdx.x, blocks.size * kThreads};";

struct Step {
  enum class Form : std::uint8_t { by_thread, by_warp, accumulated };

  const Instruction* instruction;
  Form form;
  Extent width;   // The elements that it makes for each row.
  int phase = 0;  // Barriers before it.

  const Node& node() const { return instruction->tensor.node(); }
  bool shares_loop_with(const Step& other) const {
    return form == Form::by_thread && other.form == form && other.width == width;
  }
};

/// The elements in a row, whatever the number of rows.
Extent row_size(const Tensor& tensor) { return tensor.shape().part(1, tensor.rank()).count(); }

/// A number, if the buffer is a constant that can stand in the code.
std::optional<std::string> literal_for(const Buffer& buffer) {
  const DType dtype = buffer.tensor.dtype();
  const std::optional<double> value = constant_value(buffer.tensor);
  if (!value || is_half(dtype) || !std::isfinite(*value)) return std::nullopt;
  if (dtype == DType::int64 && std::abs(*value) >= 0x1p53) return std::nullopt;
  return fmt::format("{}({:a})", type_name(dtype), *value);
}

class LoopWriter {
 public:
  /// Without `rows`, the instruction's result counts as one row.
  LoopWriter(const std::vector<const Instruction*>& instructions, const std::optional<Extent>& rows,
             Places& places)
      : places_(places), out_(places, Job::Kind::loops), rows_(rows.value_or(1)) {
    for (const Instruction* instruction : instructions) {
      const Tensor& tensor = instruction->tensor;
      const std::optional<Series> series = series_of(tensor.node());
      Step step{instruction,
                series && series->by_warp ? Step::Form::by_warp : Step::Form::by_thread,
                rows ? row_size(tensor) : tensor.shape().count()};
      if (instruction->sums)
        step = {instruction, Step::Form::accumulated, term_width(tensor.node())};
      maker_[instruction->buffer] = steps_.size();
      steps_.push_back(step);
      out_.job.nodes.push_back(tensor);
    }
    order_in_phases();
    plan_tile();
  }

  Job write() && {
    const int phases = 1 + std::ranges::max(steps_, {}, &Step::phase).phase;
    phases == 1 ? write_flat() : write_tiled(phases);
    const std::optional<std::int64_t> work = fixed_work();
    out_.job.is_small = work && *work <= kSmallWork;
    return std::move(out_.job);
  }

 private:
  struct Wait {
    std::size_t before, after;
    int barriers;
  };

  /// Each step waits for its operands, and an update in place for those that read the old value.
  std::vector<Wait> find_waits() const {
    std::vector<Wait> waits;
    std::multimap<int, std::pair<std::size_t, int>> readers;  // By buffer: step and operand.
    const auto add = [&](std::size_t before, std::size_t after, std::size_t reader, int operand) {
      const bool in_step = steps_[before].shares_loop_with(steps_[after]) &&
                           reads_same_element(steps_[reader].node(), operand);
      waits.push_back({before, after, in_step ? 0 : 1});
    };
    for (std::size_t index = 0; index < steps_.size(); ++index) {
      const Instruction& instruction = *steps_[index].instruction;
      for (auto [at, end] = readers.equal_range(places_.memory_of(instruction.buffer)); at != end;
           ++at)
        add(at->second.first, index, at->second.first, at->second.second);
      for (int operand = 0; operand < std::ssize(instruction.operands); ++operand) {
        const int buffer = instruction.operands[operand].buffer;
        readers.insert({buffer, {index, operand}});
        if (maker_.contains(buffer)) add(maker_.at(buffer), index, index, operand);
      }
    }
    return waits;
  }

  /// With the fewest barriers, and each step as near to its users as that allows.
  void order_in_phases() {
    const std::vector<Wait> waits = find_waits();
    for (const auto& [before, after, barriers] : waits)
      steps_[after].phase = std::max(steps_[after].phase, steps_[before].phase + barriers);
    std::vector<bool> has_moved(steps_.size(), false);
    for (const auto& [before, after, barriers] : std::views::reverse(waits)) {
      const int latest = steps_[after].phase - barriers;
      steps_[before].phase = has_moved[before] ? std::min(steps_[before].phase, latest) : latest;
      has_moved[before] = true;
    }
  }

  /// Gives a place in the tile to each value that a later phase reads.
  void plan_tile() {
    std::map<int, int> last_phase;  // By buffer.
    for (const Step& step : steps_) {
      for (const Operand& operand : step.instruction->operands)
        last_phase[operand.buffer] = std::max(last_phase[operand.buffer], step.phase);
    }
    std::vector<Step> kept;
    std::ranges::copy_if(steps_, std::back_inserter(kept), [&](const Step& step) {
      return is_in_tile(step.instruction->buffer) &&
             last_phase[step.instruction->buffer] > step.phase;
    });
    std::ranges::stable_sort(kept, {}, &Step::phase);

    ArenaPlanner planner;
    constexpr std::int64_t kRows = kCacheLine / kGrain;  // So many make the planner's own grain.
    for (const Step& step : kept) {
      if (!step.width.is_static()) continue;
      const int buffer = step.instruction->buffer;
      const std::int64_t bytes = step.width.value() * byte_size(step.instruction->tensor.dtype());
      tile_offsets_[buffer] =
          std::to_string(planner.place(kRows * bytes, step.phase, last_phase[buffer]) / kRows);
    }
    row_bytes_ = {planner.size() / kRows};
    std::string end = out_(row_bytes_[0]);
    for (const Step& step : kept) {
      if (step.width.is_static()) continue;
      tile_offsets_[step.instruction->buffer] = end;
      end += " + " + out_(row_bytes_.emplace_back(step.width * kGrain));
    }
  }

  bool is_in_tile(int buffer) const { return places_.buffers[buffer].kind == Buffer::Kind::tile; }

  std::string name_of(int buffer) const { return fmt::format("v{}", maker_.at(buffer)); }

  std::string in_tile(int buffer) const {
    return fmt::format("(({}*)(tile + tile_rows * ({})))",
                       type_name(places_.buffers[buffer].tensor.dtype()), tile_offsets_.at(buffer));
  }

  std::string read(const Step& step, int operand, const std::string& position) {
    const auto [buffer, by_row] = step.instruction->operands[operand];
    if (const auto literal = literal_for(places_.buffers[buffer])) return *literal;
    if (maker_.contains(buffer) && steps_[maker_.at(buffer)].phase == step.phase)
      return name_of(buffer);
    if (is_in_tile(buffer)) return fmt::format("{}[{}]", in_tile(buffer), position);
    const std::string start =
        by_row ? "first * " + out_(row_size(step.node().operands[operand])) : "0";
    return fmt::format("{}[{} + {}]", out_.reading(buffer), start, position);
  }

  /// All loads come before all stores, so that they can be under way together.
  void write_loop(const std::vector<const Step*>& loop) {
    const Step& lead = *loop[0];
    const bool by_warp = lead.form == Step::Form::by_warp;
    const std::string width = out_(lead.width);
    out_.line("#pragma unroll 1");
    out_.line("for (Index e = team.member{0}; e < count * {1}; e += team.size{0}) {{",
              by_warp ? " / kWarp" : "", width);
    for (const Step* step : loop) {
      write_element(
          step->node(), name_of(step->instruction->buffer),
          [&](int operand, const std::string& at) { return read(*step, operand, at); }, out_);
    }
    if (by_warp) out_.line("if (team.member % kWarp != 0) continue;");
    for (const Step* step : loop) {
      const int buffer = step->instruction->buffer;
      if (!is_in_tile(buffer)) {
        out_.line("{}[first * {} + e] = {};", out_.writing(buffer), width, name_of(buffer));
      } else if (tile_offsets_.contains(buffer)) {
        out_.line("{}[e] = {};", in_tile(buffer), name_of(buffer));
      }
    }
    out_.line("}}");
  }

  void write_phase(int phase) {
    std::vector<std::vector<const Step*>> loops;
    for (const Step& step : steps_) {
      if (step.phase != phase) continue;
      auto loop = std::ranges::find_if(
          loops, [&](const auto& other) { return step.shares_loop_with(*other[0]); });
      (loop == loops.end() ? loops.emplace_back() : *loop).push_back(&step);
    }
    for (const std::vector<const Step*>& loop : loops) {
      const Step& lead = *loop[0];
      if (lead.form != Step::Form::accumulated) {
        write_loop(loop);
        continue;
      }
      write_accumulation(
          lead.node(), out_.writing(lead.instruction->buffer),
          [&](int operand, const std::string& at) { return read(lead, operand, at); }, out_);
    }
  }

  void write_flat() {
    out_.line("{}", kWholeTeam);
    out_.line("const Index first = 0, count = {};", out_(rows_));
    write_phase(0);
    std::vector<std::pair<Extent, Step::Form>> sizes;
    sizes.reserve(steps_.size());
    for (const Step& step : steps_) sizes.emplace_back(rows_ * step.width, step.form);
    out_.job.spread = [sizes](const Bindings& capacities, std::int64_t processors) {
      std::int64_t threads = 0;
      for (const auto& [elements, form] : sizes) {
        const std::int64_t count = elements.value(capacities);
        threads = std::max(threads, form == Step::Form::by_warp       ? 32 * count
                                    : form == Step::Form::accumulated ? count / 8
                                                                      : count);
      }
      return Spread{blocks_for(threads, processors)};
    };
  }

  void write_tiled(int phases) {
    const bool always_fits = row_bytes_.size() == 1 && row_bytes_[0].value() <= kMostSharedBytes;
    out_.line("const Team team{{threadIdx.x, kThreads}};");
    out_.line("const Index rows = {}, tile_rows = table[0];", out_(rows_));
    if (!tile_offsets_.empty()) {
      out_.line("char* tile = {}(char*)shared_memory;",
                always_fits ? "" : "table[1] != 0 ? (char*)table[1] + blocks.member * table[2] : ");
    }
    out_.line(
        "for (Index first = blocks.member * tile_rows; first < rows; first += blocks.size * "
        "tile_rows) {{");
    out_.line("const Index count = least(tile_rows, rows - first);");
    for (int phase = 0; phase < phases; ++phase) {
      write_phase(phase);
      out_.line("__syncthreads();");
    }
    out_.line("}}");
    out_.job.spread = [all_rows = rows_, parts = row_bytes_](const Bindings& capacities,
                                                             std::int64_t processors) {
      std::int64_t row_bytes = 0;
      for (const Extent& part : parts) row_bytes += part.value(capacities);
      const std::int64_t rows = all_rows.value(capacities);
      const std::int64_t most = std::min(kThreads, kUsualTileBytes / std::max(kGrain, row_bytes));
      const std::int64_t tile_rows =
          std::max<std::int64_t>(1, std::min(most, divide_up(rows, 2 * processors)));
      return Spread{blocks_for(divide_up(rows, tile_rows) * kThreads, processors), tile_rows,
                    tile_rows * row_bytes};
    };
  }

  /// That of the largest step, unless it varies from run to run.
  std::optional<std::int64_t> fixed_work() const {
    std::int64_t most = 0;
    for (const Step& step : steps_) {
      const std::optional<Series> series =
          step.instruction->sums ? std::nullopt : series_of(step.node());
      const Extent work = rows_ * step.width * (series ? series->length : 4);
      if (!work.is_static()) return std::nullopt;
      most = std::max(most, work.value());
    }
    return most;
  }

  Places& places_;
  JobWriter out_;
  Extent rows_;
  std::vector<Step> steps_;
  std::map<int, std::size_t> maker_;         // By buffer.
  std::map<int, std::string> tile_offsets_;  // By buffer, in bytes for each row of the tile.
  std::vector<Extent> row_bytes_;            // To be added up. The first is a number.
};

/// The instructions in groups that have nothing to do with each other, and so can run side by side.
std::map<std::size_t, std::vector<const Instruction*>> independent_groups(const Stage& stage,
                                                                          const Places& places) {
  const std::vector<Instruction>& instructions = stage.instructions;
  std::vector<std::size_t> leader(instructions.size());
  std::iota(leader.begin(), leader.end(), 0);
  const auto find = [&](std::size_t index) {
    while (leader[index] != index) index = leader[index] = leader[leader[index]];
    return index;
  };
  std::map<int, std::size_t> writer;
  for (std::size_t index = 0; index < instructions.size(); ++index) {
    writer[instructions[index].buffer] = index;
    writer[places.memory_of(instructions[index].buffer)] = index;
  }
  for (std::size_t index = 0; index < instructions.size(); ++index) {
    for (const Operand& operand : instructions[index].operands) {
      if (writer.contains(operand.buffer)) leader[find(writer[operand.buffer])] = find(index);
    }
  }
  std::map<std::size_t, std::vector<const Instruction*>> groups;
  for (std::size_t index = 0; index < instructions.size(); ++index) {
    if (instructions[index].tensor.shape().count() != 0)
      groups[find(index)].push_back(&instructions[index]);
  }
  return groups;
}

}  // namespace

Job clearing_job(int buffer, std::string_view reduction, Places& places) {
  const Tensor tensor = places.buffers[buffer].tensor;
  const Extent count = tensor.shape().count();
  JobWriter out(places, Job::Kind::loops);
  out.line("{}", kWholeTeam);
  out.line("for (Index e = team.member; e < {}; e += team.size)", out(count));
  out.line("  {}[e] = {}::identity<{}>();", out.writing(buffer), reduction,
           type_name(tensor.dtype()));
  out.job.is_small = count.is_static() && count.value() <= kSmallWork;
  out.job.spread = [count](const Bindings& capacities, std::int64_t processors) {
    return Spread{blocks_for(count.value(capacities) / 4, processors)};
  };
  return std::move(out.job);
}

Job padding_job(int buffer, Places& places) {
  const Extent count = places.buffers[buffer].tensor.shape().count();
  JobWriter out(places, Job::Kind::loops);
  out.line("{}", kWholeTeam);
  out.line("for (Index e = {} + team.member; e < table[0]; e += team.size)", out(count));
  out.line("  {}[e] = 0;", out.padding(buffer));
  out.job.spread = [count](const Bindings& capacities, std::int64_t processors) {
    const std::int64_t capacity = count.value(capacities);
    return Spread{blocks_for(capacity / 32, processors), capacity};
  };
  return std::move(out.job);
}

void add_loop_jobs(Stage stage, Places& places, std::vector<Job>& jobs) {
  // Atomic operations make a stage of any reduction over rows, whatever its size and its index.
  if (Instruction& lone = stage.instructions[0];
      !stage.rows && accumulation_of(lone.tensor.node())) {
    stage.rows = lone.tensor->operands[0].extent(0);
    lone.sums = true;
    for (Operand& operand : lone.operands) operand.by_row = true;
  }
  for (const auto& [leader, instructions] : independent_groups(stage, places)) {
    for (const Instruction* instruction : instructions) {
      if (!instruction->sums) continue;
      jobs.push_back(clearing_job(instruction->buffer,
                                  accumulation_of(instruction->tensor.node()).value(), places));
    }
    jobs.push_back(LoopWriter(instructions, stage.rows, places).write());
  }
}

}  // namespace deepwell::cuda
