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
                    Tables tables = Tables::when_faster,
                    const Backend& backend = default_backend());

  /// As Program::run. Adds an extent of its own to `feeds`. `progress` hears of each output once,
  /// however many tries it takes.
  void run(Feeds& feeds, std::vector<Array>& results, const Progress& progress = {});

  /// Runs once, with the tables as they are, and so need not wait for a device. Returns their
  /// error, as graph/tables.h defines it: the caller has to look at it before trusting the results.
  const Array& run_unchecked(Feeds& feeds, std::vector<Array>& results);
  /// Refines the tables if such an error came near to the limit, or passed it.
  void keep_margin(double error);

  /// About the memory that a run would take, with those extents and tables of a usual fineness.
  std::int64_t expected_bytes(FunctionRef<std::int64_t(const std::string&)> extent_of) const;

  bool used_tables() const { return used_tables_; }

  State state;

 private:
  bool has_useful_tables(Feeds& feeds);
  bool run_tabulated(Feeds& feeds, std::vector<Array>& results, const Progress& progress);
  void try_tables(const Feeds& feeds, std::vector<Array>& results, const Progress& progress);

  Tables tables_;
  Program plain_;
  std::optional<Program> tabulated_;  // Its first output is the tables' error.
  std::optional<Program> error_alone_;
  Array error_;
  Array no_error_ = Array::scalar(0.0);
  std::vector<std::size_t> unconfirmed_;  // Outputs that were finished before the error.
  std::int64_t proven_pieces_ = 0;
  bool used_tables_ = false;
};

}  // namespace deepwell
