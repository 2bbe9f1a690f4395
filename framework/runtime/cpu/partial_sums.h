#pragma once

#include <optional>
#include <vector>

#include "deepwell/runtime/cpu/kernels.h"

namespace deepwell::cpu {

/// The sums over the rows of one stage. The rows are cut into lanes, each of which one task adds up
/// in memory of its own, and then the lanes are added in order. The cut depends on the data alone,
/// so the bits do not depend on the threads.
class PartialSums {
 public:
  struct Sum {
    View total;
    DType dtype;
    /// [row of the stage]: where in the total its term goes. A lane holds only the rows it reaches.
    std::optional<View> addresses;
  };

  /// To be filled before plan().
  std::vector<Sum> sums;

  /// `grain` rows are worth a task. `work` is that of the stage, in elements.
  void plan(std::int64_t rows, std::int64_t grain, std::int64_t work);
  std::int64_t lane_rows() const { return lane_rows_; }

  void clear(std::int64_t lane) const;
  View part(std::int64_t lane, std::size_t sum) const;
  /// Writes the totals.
  void add_up() const;

 private:
  struct Window {
    std::int64_t begin, end;  // Rows of the total.
    std::int64_t offset;      // Bytes, in memory_.
  };

  void find_windows(std::int64_t rows);
  std::int64_t repeated_elements() const;
  void halve_lanes();
  Window& window(std::int64_t lane, std::size_t sum) { return windows_[lane * sums.size() + sum]; }

  std::int64_t lanes_ = 0;
  std::int64_t lane_rows_ = 1;
  std::vector<Window> windows_;  // [lane, sum]
  Array memory_;
};

}  // namespace deepwell::cpu
