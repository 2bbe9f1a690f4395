#include "deepwell/runtime/cuda/job.h"

#include <algorithm>
#include <array>

#include "deepwell/base/sizes.h"
#include "deepwell/graph/leaves.h"
#include "deepwell/runtime/cuda/queue.h"

namespace deepwell::cuda {
namespace {

/// Appends the item if it is new.
template <class Item>
std::int64_t position_in(std::vector<Item>& items, const Item& item) {
  auto found = std::ranges::find(items, item);
  if (found == items.end()) found = items.insert(found, item);
  return found - items.begin();
}

}  // namespace

int Places::add_temporary(const Shape& shape, DType dtype) {
  buffers.push_back({zeros(shape, dtype)});
  return static_cast<int>(buffers.size()) - 1;
}

int Places::memory_of(int buffer) const {
  const Tensor& variable = buffers[buffer].overwrites;
  if (!variable.defined()) return buffer;
  const auto old = std::ranges::find_if(
      buffers, [&](const Buffer& other) { return other.tensor.id() == variable.id(); });
  return old == buffers.end() ? buffer : static_cast<int>(old - buffers.begin());
}

std::string JobWriter::pointer(int buffer, std::vector<int>& uses) {
  position_in(uses, buffer);
  // A plain cast: with __cvta_global_to_generic, NVRTC 13.0 hangs on a choice between two halves.
  return fmt::format("(({}*)table[{}])", type_name(places_.buffers[buffer].tensor.dtype()),
                     Job::kFirstBufferWord + position_in(job.buffers, buffer));
}

std::string JobWriter::operator()(const Extent& extent) {
  std::string text = fmt::format("{}u", extent.factor());
  if (extent.is_static()) return text;
  for (const std::string& symbol : extent.symbols())
    text += fmt::format(" * extents[{}]", position_in(places_.symbols, symbol));
  return "(" + text + ")";
}

Job outside_job(Job::Kind kind, const Instruction& instruction) {
  Job job{.kind = kind, .writes = {instruction.buffer}, .nodes = {instruction.tensor}};
  for (const Operand& operand : instruction.operands) job.reads.push_back(operand.buffer);
  job.buffers = job.reads;
  job.buffers.push_back(instruction.buffer);
  return job;
}

std::string_view type_name(DType dtype) {
  constexpr std::array kTypes{"bool", "int", "Word", "Float16", "BFloat16", "float", "double"};
  return kTypes.at(static_cast<std::size_t>(dtype));
}

std::int64_t blocks_for(std::int64_t threads, std::int64_t processors) {
  constexpr std::int64_t kBlocksPerProcessor = 8;  // As many as it can hold at once.
  return std::clamp<std::int64_t>(divide_up(threads, kThreads), 1,
                                  kBlocksPerProcessor * processors);
}

}  // namespace deepwell::cuda
