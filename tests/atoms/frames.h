#pragma once

#include <utility>
#include <vector>

#include "deepwell/atoms/neighbors.h"

namespace deepwell::testing {

inline Cell periodic_cell(const Vector3& a, const Vector3& b, const Vector3& c) {
  return {{a, b, c}, {true, true, true}};
}

inline Cell cube(double side) { return periodic_cell({side, 0, 0}, {0, side, 0}, {0, 0, side}); }

/// All atoms are of type 0.
inline Frame frame_of(std::vector<Vector3> positions, const Cell& cell = {}) {
  return {.types = std::vector<std::int32_t>(positions.size()),
          .positions = std::move(positions),
          .cell = cell,
          .origin = "data, frame 7"};
}

using NeighborLists = std::vector<std::vector<Neighbor>>;  // [centre, neighbour]

inline NeighborLists find_all(const Frame& frame, double cutoff, NeighborSearch& search) {
  search.prepare(frame, cutoff);
  NeighborLists lists(frame.size());
  for (std::int32_t centre = 0; centre < frame.size(); ++centre) search.find(centre, lists[centre]);
  return lists;
}

inline NeighborLists find_all(const Frame& frame, double cutoff) {
  NeighborSearch search;
  return find_all(frame, cutoff, search);
}

}  // namespace deepwell::testing
