#pragma once

#include <optional>

#include "deepwell/base/function_ref.h"
#include "deepwell/runtime/program.h"

namespace deepwell {

enum class Tables : std::uint8_t { when_faster, never, always };

/// A program that interpolates its curves (graph/tables.h) and answers for the error: a run whose
/// tables are too coarse is repeated with finer ones, or with the real networks.
class TabulatingProgram {
 public:
  /// The fineness of the tables. It steers rounding, so an exact restart must restore it.
  struct State {
    std::int64_t pieces = 2;
    std::int64_t runs = 0;
  };

  /// The outputs are derive(values), which is where to take gradients.
  TabulatingProgram(const Tensors& values, FunctionRef<Tensors(const Tensors&)> derive,
                    Tables tables = Tables::when_faster);

  /// As Program::run. Adds an extent of its own to `feeds`.
  void run(Feeds& feeds, std::vector<Array>& results);

  bool used_tables() const { return used_tables_; }

  State state;

 private:
  bool run_tabulated(Feeds& feeds, std::vector<Array>& results);

  Tables tables_;
  Program plain_;
  std::optional<Program> tabulated_;  // Its last output is the tables' error.
  std::optional<Program> error_alone_;
  Array error_;
  std::int64_t proven_pieces_ = 0;
  bool used_tables_ = false;
};

}  // namespace deepwell
