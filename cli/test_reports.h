#pragma once

#include <optional>

#include "deepwell/cli/detail_files.h"
#include "deepwell/potential/output.h"

namespace deepwell::cli {

/// A prediction that `test` compares with its label.
struct Quantity {
  /// What errors are divided by.
  enum class Divisor : std::uint8_t { one, atoms, root_of_atoms, minus_volume };

  /// Scripts search the log for these exact titles. An empty one is not printed.
  std::string mae_title, rmse_title, unit;
  Field label;
  DetailFiles::Kind file;
  Divisor divisor = Divisor::one;
  /// [atom, 1]: how much each atom counts. Frames without them do not.
  std::optional<Field> weights;
  /// Whether atoms of types without spin are left out.
  bool needs_spin = false;
  /// Whether errors are taken only in frames with a cell.
  bool needs_cell = false;
  /// Whether it is left out of the average over the systems.
  bool per_system_only = false;
};

/// What `test` prints and writes for one kind of output.
struct TestReport {
  std::vector<Quantity> quantities;
  std::size_t title_width = 19;
  /// Whether the atoms of excluded types are left out of rows and counts.
  bool skips_excluded = false;
  std::string footer;
};

/// `atomic` is the option -a.
TestReport report_for(const Output& output, bool atomic);

}  // namespace deepwell::cli
