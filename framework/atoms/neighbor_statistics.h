#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "deepwell/atoms/frame.h"

namespace deepwell {

/// The extremes over all atoms of some data, from which a model's capacities are chosen.
struct NeighborStatistics {
  double min_distance;  // Å, over real pairs within the cutoff; infinity if there are none.
  std::vector<std::int64_t> max_by_type;  // [type], the most neighbours of that type of any atom.
  std::int64_t max_total;                 // The most neighbours of any atom.
};

/// The systems must share one type map, of `type_count` entries. Frames are searched in parallel;
/// if some are unusable, the error is that of the first.
NeighborStatistics neighbor_statistics(std::span<const System> systems, int type_count,
                                       double cutoff);

}  // namespace deepwell
