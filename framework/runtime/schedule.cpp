#include "deepwell/runtime/schedule.h"

#include <fmt/format.h>

#include <unordered_map>

#include "deepwell/graph/leaves.h"
#include "deepwell/runtime/fusion.h"
#include "deepwell/runtime/lowering.h"

namespace deepwell {
namespace {

class Scheduler {
 public:
  Scheduler(const Tensors& results, std::int64_t fused_multiplications) {
    schedule_.results = lower(results, fused_multiplications);
    for (const Tensor& tensor : topological_order(schedule_.results)) {
      if (has_memory_already(tensor)) add_buffer(tensor);
    }
    for (const auto& stage : fuse(schedule_.results, fused_multiplications)) add_stage(stage);
    for (int position = 0; position < std::ssize(schedule_.results); ++position) {
      Buffer& buffer = schedule_.buffers[buffer_of(schedule_.results[position])];
      buffer.kind = Buffer::Kind::result;
      buffer.position = position;
    }
    find_lifetimes();
  }

  const Schedule& schedule() const { return schedule_; }

 private:
  /// Where it was computed last.
  int buffer_of(const Tensor& tensor) const { return buffer_of_.at(owner(tensor).id()); }

  int add_buffer(const Tensor& tensor) {
    Buffer buffer{tensor};
    if (tensor.is(op::constant) || tensor.is(op::variable)) buffer.kind = Buffer::Kind::stored;
    if (tensor.is(op::input)) {
      buffer.kind = Buffer::Kind::input;
      buffer.position = static_cast<int>(schedule_.inputs.size());
      schedule_.inputs.push_back(tensor);
    }
    schedule_.buffers.push_back(buffer);
    return buffer_of_[tensor.id()] = static_cast<int>(schedule_.buffers.size()) - 1;
  }

  void add_stage(const std::vector<Member>& members) {
    Stage& stage = schedule_.stages.emplace_back();
    for (const auto& [tensor, form] : members) {
      stage.rows = form.rows;
      Instruction instruction{tensor, add_buffer(tensor), {}, form.sums, form.addresses};
      for (int position = 0; position < std::ssize(tensor->operands); ++position) {
        instruction.operands.push_back(
            {buffer_of(tensor->operands[position]), form.reads_by_row(tensor.node(), position)});
      }
      stage.instructions.push_back(std::move(instruction));
    }
  }

  void find_lifetimes() {
    for (int index = 0; index < std::ssize(schedule_.stages); ++index) {
      for (const Instruction& instruction : schedule_.stages[index].instructions) {
        Buffer& made = schedule_.buffers[instruction.buffer];
        made.first = made.last = index;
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

Schedule make_schedule(const Tensors& results, std::int64_t fused_multiplications) {
  return Scheduler(results, fused_multiplications).schedule();
}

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
