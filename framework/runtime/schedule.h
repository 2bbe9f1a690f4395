#pragma once

#include <optional>
#include <vector>

#include "deepwell/runtime/row_form.h"

namespace deepwell {

/// Memory that holds the value of a node, and of its aliases. A node that is computed twice has
/// two.
struct Buffer {
  enum class Kind : std::uint8_t {
    input,      // Fed to the run.
    stored,     // A constant or a variable.
    result,     // Handed to the caller.
    temporary,  // Lives from stage `first` to stage `last`.
    tile,       // Holds only the rows in hand, from instruction `first` to `last` of one stage.
  };

  Tensor tensor;
  Kind kind = Kind::temporary;
  int position = 0;  // Among the inputs or the results.
  int first = 0;
  int last = 0;
  /// For a result, the variable into whose memory it is written, if any.
  Tensor overwrites;
};

struct Operand {
  int buffer;
  bool by_row;  // Whether a tile of the stage covers only its own rows of it.
};

struct Instruction {
  Tensor tensor;
  int buffer;
  std::vector<Operand> operands;
  /// As in RowForm.
  bool sums = false;
  std::optional<int> addresses;
};

/// One operation that needs its operands whole, or a fused chain over the same `rows`, which runs
/// from end to end on one tile of rows at a time, so that what it passes along stays in the cache.
struct Stage {
  std::optional<Extent> rows;
  std::vector<Instruction> instructions;
};

/// A graph as a back end runs it.
struct Schedule {
  std::vector<Buffer> buffers;
  std::vector<Stage> stages;
  Tensors inputs, results;

  /// Whether a result may be written straight into the variable that it replaces.
  bool can_overwrite(const Tensor& variable, int result) const;
};

/// Lowers and fuses the graph.
Schedule make_schedule(const Tensors& results,
                       std::int64_t fused_multiplications = kMaxFusedMultiplications);

/// One line per instruction, by stage.
std::string format_as(const Schedule& schedule);

}  // namespace deepwell
