#pragma once

#include <fmt/format.h>

#include <functional>
#include <string>
#include <vector>

#include "deepwell/runtime/schedule.h"

namespace deepwell::cuda {

/// The most shared memory that a block gets without asking.
constexpr std::int64_t kMostSharedBytes = 48 << 10;

/// How a job is spread over the GPU, for the largest sizes that it is to serve.
struct Spread {
  std::int64_t blocks = 1;
  /// A number for its code: the rows of a tile, say.
  std::int64_t parameter = 0;
  /// For each block. Beyond kMostSharedBytes, they are in the arena.
  std::int64_t tile_bytes = 0;
};

/// Work that needs no barrier between blocks.
///
/// Its code reads the sizes of each run from `extents`, and the rest from its own `table`: the
/// parameter, the address and the size of tiles in the arena, and the address of each buffer.
struct Job {
  enum class Kind : std::uint8_t {
    loops,     // Bound by memory.
    products,  // These need many registers, and so share no kernel with the loops.
    blas,      // No code: `buffers` are the factors and the result of its node.
    host,      // The same, for a HostMap.
  };
  static constexpr int kFirstBufferWord = 3;

  Kind kind = Kind::loops;
  /// The body of a function. `blocks` is its Team.
  std::string code;
  std::vector<int> buffers, reads, writes;
  /// Those of which it writes only what lies past the end.
  std::vector<int> pads;
  /// Whether one block does it in no time. Several such can follow each other in one kernel.
  bool is_small = false;
  std::function<Spread(const Bindings& capacities, std::int64_t processors)> spread;
  Tensors nodes;
};

/// What the jobs of one program refer to.
struct Places {
  /// The schedule's, and then those that jobs add.
  std::vector<Buffer> buffers;
  /// In the order of `extents`.
  std::vector<std::string> symbols;

  int add_temporary(const Shape& shape, DType dtype);
  /// The same number for a variable and the result that overwrites it.
  int memory_of(int buffer) const;
};

class JobWriter {
 public:
  JobWriter(Places& places, Job::Kind kind) : places_(places) { job.kind = kind; }

  /// Expressions in the job's code. Asking for a buffer's pointer records its use.
  std::string reading(int buffer) { return pointer(buffer, job.reads); }
  std::string writing(int buffer) { return pointer(buffer, job.writes); }
  std::string padding(int buffer) { return pointer(buffer, job.pads); }
  std::string operator()(const Extent& extent);

  template <class... Arguments>
  void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    job.code += fmt::format(format, std::forward<Arguments>(arguments)...) + '\n';
  }

  Job job;

 private:
  std::string pointer(int buffer, std::vector<int>& uses);

  Places& places_;
};

/// As in elements.cuh.
std::string_view type_name(DType dtype);

/// Enough blocks for that many threads, or to fill the GPU.
std::int64_t blocks_for(std::int64_t threads, std::int64_t processors);

/// One that has no code.
Job outside_job(Job::Kind kind, const Instruction& instruction);
/// Appends the jobs of a stage that is not a large product.
void add_loop_jobs(Stage stage, Places& places, std::vector<Job>& jobs);
/// Returns false, having added nothing, if the instruction is better done in a loop.
bool add_product_jobs(const Instruction& instruction, Places& places, std::vector<Job>& jobs);
/// Fills a buffer with the identity of a reduction: "Sum" or "Max".
Job clearing_job(int buffer, std::string_view reduction, Places& places);
/// Puts zeros between the end of a buffer and its capacity.
Job padding_job(int buffer, Places& places);

}  // namespace deepwell::cuda
