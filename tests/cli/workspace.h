#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

#include "deepwell/base/options.h"
#include "support/files.h"

namespace deepwell::testing {

struct Finished {
  int status;
  std::string log;  // Standard output and error.

  bool says(std::string_view words) const { return log.find(words) != std::string::npos; }
  /// The number after the last "TITLE   :" in the log.
  double number(std::string_view title) const;
};

/// A folder in which the real program runs.
class Workspace : public ScratchFolder {
 public:
  /// Runs a bash command in which `deepwell` and `mpirun` are this build's.
  Finished run(const std::string& command) const;
  /// The same, failing the test unless the command succeeds.
  Finished succeed(const std::string& command) const;
  /// Checks that the command fails, without a crash, and with these words.
  void check_refused(const std::string& command, std::string_view words) const;

  /// Writes an input for 12 steps of a small model on the shipped water, changed by a JSON merge
  /// patch.
  void write_input(const Path& name, std::string_view patch = "{}") const;
  /// The same for a far smaller model on the shipped ethanol, whose checkpoints have 11 kB.
  void write_tiny_input(const Path& name, std::string_view patch = "{}") const;

  std::string read(const Path& name) const { return read_file(*this / name); }
  bool has(const Path& name) const { return std::filesystem::exists(*this / name); }
};

/// A file of the reference models, and one of the shipped data.
std::string reference(std::string_view relative);
std::string data(std::string_view relative);

/// The largest difference between the arrays of two model files.
double model_difference(const Path& a, const Path& b);

}  // namespace deepwell::testing
