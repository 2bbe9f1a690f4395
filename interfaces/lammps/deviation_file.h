#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace deepwell::lammps {

/// model_devi.out. Each row is on disk before the run goes on, which may well crash soon after.
class DeviationFile {
 public:
  /// For a simulation that `resumes` at a step, the rows of earlier steps stay.
  DeviationFile(std::filesystem::path path, std::string_view header, bool resumes,
                std::int64_t step);

  /// A Monte Carlo move or a line search evaluates one step many times, and its last row stays.
  /// Each run starts a row of its own.
  void write(std::int64_t step, std::string_view row, bool starts_run);

 private:
  void append(std::string_view text);

  std::filesystem::path path_;
  std::uintmax_t size_ = 0;      // The bytes that count. Any after them are to be dropped.
  std::uintmax_t last_row_ = 0;  // Where it starts.
  std::int64_t last_step_ = -1;
};

}  // namespace deepwell::lammps
