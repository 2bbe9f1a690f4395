#include "deepwell/runtime/schedule.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <unordered_map>

#include "deepwell/graph/leaves.h"
#include "deepwell/runtime/lowering.h"

namespace deepwell {
namespace {

/// A product with more multiplications per row has a matrix too large to revisit for every tile.
constexpr std::int64_t kMaxFusedMultiplications = 16384;

/// The rows that the node can be computed by, a few at a time.
std::optional<Extent> rows_of(const Tensor& tensor) {
  const Primitive& primitive = *tensor->primitive;
  if (tensor.rank() == 0 || primitive.reads == nullptr) return std::nullopt;
  for (int operand = 0; operand < std::ssize(tensor->operands); ++operand) {
    if (primitive.reads(tensor.node(), operand) == Reads::across) return std::nullopt;
  }
  if (primitive.multiplications != nullptr) {
    const auto per_row = primitive.multiplications(tensor.node()).divided_by(tensor.extent(0));
    if (!per_row || !per_row->is_static() || per_row->value() > kMaxFusedMultiplications) {
      return std::nullopt;
    }
  }
  return tensor.extent(0);
}

bool is_fixed(const Tensor& tensor) { return tensor.shape().count().is_static(); }

/// Whether the stage makes something of a fixed size from something that grows with the input.
bool shrinks_rows(const Stage& stage) {
  const Tensor& result = stage.instructions[0].tensor;
  return !stage.rows && is_fixed(result) && !std::ranges::all_of(result->operands, is_fixed);
}

class Scheduler {
 public:
  explicit Scheduler(const Tensors& results) {
    schedule_.results = lower(results);
    for (const Tensor& tensor : topological_order(schedule_.results)) {
      if (!is_alias(tensor)) add_buffer(tensor);
    }
    for (int position = 0; position < std::ssize(schedule_.results); ++position) {
      Buffer& buffer = schedule_.buffers[buffer_of(schedule_.results[position])];
      buffer.kind = Buffer::Kind::result;
      buffer.position = position;
    }
    form_stages();
    hoist_reductions();
    find_lifetimes();
  }

  const Schedule& schedule() const { return schedule_; }

 private:
  int buffer_of(const Tensor& tensor) const { return buffer_of_.at(owner(tensor).id()); }

  void add_buffer(const Tensor& tensor) {
    Buffer buffer{tensor};
    if (tensor.is(op::constant) || tensor.is(op::variable)) buffer.kind = Buffer::Kind::stored;
    if (tensor.is(op::input)) {
      buffer.kind = Buffer::Kind::input;
      buffer.position = static_cast<int>(schedule_.inputs.size());
      schedule_.inputs.push_back(tensor);
    }
    buffer_of_[tensor.id()] = static_cast<int>(schedule_.buffers.size());
    schedule_.buffers.push_back(buffer);
  }

  /// Goes backwards from the results, and puts each node into the last stage over its rows that
  /// its users allow. Values are then made just before they are needed, if possible in the same
  /// tile.
  void form_stages() {
    std::vector<Stage>& stages = schedule_.stages;  // The last to run comes first, for now.
    std::vector<std::size_t> first_allowed(schedule_.buffers.size(), 0);
    for (int index = static_cast<int>(schedule_.buffers.size()) - 1; index >= 0; --index) {
      const Buffer& buffer = schedule_.buffers[index];
      if (buffer.kind == Buffer::Kind::input || buffer.kind == Buffer::Kind::stored) continue;
      const Tensor& tensor = buffer.tensor;
      const std::optional<Extent> rows = rows_of(tensor);
      std::size_t stage = rows ? first_allowed[index] : stages.size();
      while (stage < stages.size() && stages[stage].rows != rows) ++stage;
      if (stage == stages.size()) stages.push_back({rows, {}});

      Instruction instruction{tensor, index, {}};
      for (int position = 0; position < std::ssize(tensor->operands); ++position) {
        const int source = buffer_of(tensor->operands[position]);
        const bool by_row =
            rows && tensor->primitive->reads(tensor.node(), position) == Reads::own_row;
        first_allowed[source] = std::max(first_allowed[source], by_row ? stage : stage + 1);
        instruction.operands.push_back({source, by_row});
      }
      stages[stage].instructions.push_back(std::move(instruction));
    }
    std::ranges::reverse(stages);
    for (Stage& stage : stages) std::ranges::reverse(stage.instructions);
  }

  /// A weight's gradient is small, and the rows that it sums are not. It is taken as soon as they
  /// exist, so that they can be freed, and are still in the cache. What is left to do to it follows
  /// at once, so that it can be on its way to other processes while the run goes on.
  void hoist_reductions() {
    std::vector<int> made_in(schedule_.buffers.size(), -1);
    std::vector<bool> is_hoisted(schedule_.buffers.size(), false);
    std::multimap<int, Stage> ordered;  // By the stage that each follows, or is.
    for (int index = 0; index < std::ssize(schedule_.stages); ++index) {
      Stage& stage = schedule_.stages[index];
      int earliest = 0;
      bool follows_hoisted = false;
      for (const Instruction& instruction : stage.instructions) {
        for (const Operand& operand : instruction.operands) {
          earliest = std::max(earliest, made_in[operand.buffer]);
          follows_hoisted |= is_hoisted[operand.buffer];
        }
      }
      const bool hoists = shrinks_rows(stage) ||
                          (follows_hoisted &&
                           std::ranges::all_of(stage.instructions, is_fixed, &Instruction::tensor));
      const int place = hoists ? earliest : index;
      for (const Instruction& instruction : stage.instructions) {
        made_in[instruction.buffer] = place;
        is_hoisted[instruction.buffer] = hoists;
      }
      ordered.emplace(place, std::move(stage));
    }
    schedule_.stages.clear();
    for (auto& [place, stage] : ordered) schedule_.stages.push_back(std::move(stage));
  }

  void find_lifetimes() {
    for (int index = 0; index < std::ssize(schedule_.stages); ++index) {
      for (const Instruction& instruction : schedule_.stages[index].instructions) {
        schedule_.buffers[instruction.buffer].first = index;
        for (const Operand& operand : instruction.operands) {
          schedule_.buffers[operand.buffer].last = index;
        }
      }
    }
    for (const Stage& stage : schedule_.stages) {
      for (int index = 0; index < std::ssize(stage.instructions); ++index) {
        const Instruction& instruction = stage.instructions[index];
        Buffer& made = schedule_.buffers[instruction.buffer];
        if (made.kind == Buffer::Kind::temporary && made.first == made.last) {
          made.kind = Buffer::Kind::tile;
          made.first = index;
        }
        for (const Operand& operand : instruction.operands) {
          Buffer& used = schedule_.buffers[operand.buffer];
          if (used.kind == Buffer::Kind::tile) used.last = index;
        }
      }
    }
  }

  Schedule schedule_;
  std::unordered_map<const Node*, int> buffer_of_;
};

}  // namespace

bool Schedule::can_overwrite(const Tensor& variable, int result) const {
  const Tensor& update = owner(results[result]);
  bool written = false;
  for (const Stage& stage : stages) {
    bool read_by_other_tiles = false;
    for (const Instruction& instruction : stage.instructions) {
      const bool writes = instruction.tensor.id() == update.id();
      for (const Operand& operand : instruction.operands) {
        const Tensor& source = buffers[operand.buffer].tensor;
        if (!source.is(op::variable) || !overlap(stored_array(source), stored_array(variable)))
          continue;
        if (source.id() != variable.id()) return false;
        if (written || (writes && !update->primitive->elementwise)) return false;
        read_by_other_tiles |= stage.rows && !operand.by_row;
      }
      if (writes && read_by_other_tiles) return false;
      written |= writes;
    }
  }
  return true;
}

Schedule make_schedule(const Tensors& results) { return Scheduler(results).schedule(); }

std::string format_as(const Schedule& schedule) {
  std::string text;
  for (const Stage& stage : schedule.stages) {
    if (stage.rows) text += fmt::format("for tiles of {}:\n", *stage.rows);
    for (const Instruction& instruction : stage.instructions) {
      const bool in_tile = schedule.buffers[instruction.buffer].kind == Buffer::Kind::tile;
      text += fmt::format("{}{}{} = {} <-", stage.rows ? "  " : "", in_tile ? "tile " : "",
                          instruction.buffer, instruction.tensor);
      for (const Operand& operand : instruction.operands)
        text += fmt::format(" {}", operand.buffer);
      text += '\n';
    }
  }
  return text;
}

}  // namespace deepwell
