#include "deepwell/atoms/neighbor_statistics.h"

#include <algorithm>
#include <limits>
#include <mutex>

#include "deepwell/atoms/neighbors.h"
#include "deepwell/base/error.h"
#include "deepwell/base/threads.h"

namespace deepwell {
namespace {

/// Enough to even out frames of different sizes, while each task's search still serves many.
constexpr std::int64_t kTasksPerThread = 16;

NeighborStatistics no_neighbors(int type_count) {
  return {std::numeric_limits<double>::infinity(), std::vector<std::int64_t>(type_count), 0};
}

/// Extremes do not depend on the order in which they are merged.
void merge(NeighborStatistics& whole, const NeighborStatistics& part) {
  whole.min_distance = std::min(whole.min_distance, part.min_distance);
  whole.max_total = std::max(whole.max_total, part.max_total);
  for (std::size_t type = 0; type < whole.max_by_type.size(); ++type) {
    whole.max_by_type[type] = std::max(whole.max_by_type[type], part.max_by_type[type]);
  }
}

void check_types(const Frame& frame, int type_count) {
  for (const std::int32_t type : frame.types) {
    if (type < 0 || type >= type_count) {
      throw Error("{}: type {} is not among the {} of the type map", frame.origin, type,
                  type_count);
    }
  }
}

NeighborStatistics survey(std::span<const Frame* const> frames, int type_count, double cutoff) {
  NeighborStatistics extremes = no_neighbors(type_count);
  NeighborStatistics of_atom = no_neighbors(type_count);
  NeighborSearch search;
  std::vector<Neighbor> neighbors;
  for (const Frame* frame : frames) {
    check_types(*frame, type_count);
    search.prepare(*frame, cutoff);
    for (std::int32_t centre = 0; centre < frame->size(); ++centre) {
      neighbors.clear();
      search.find(centre, neighbors);
      of_atom.max_total = std::ssize(neighbors);
      of_atom.min_distance = extremes.min_distance;
      std::ranges::fill(of_atom.max_by_type, 0);
      for (const Neighbor& neighbor : neighbors) {
        if (std::max(centre, neighbor.atom) < frame->size() - frame->virtual_atoms) {
          of_atom.min_distance = std::min(of_atom.min_distance, neighbor.distance);
        }
        ++of_atom.max_by_type[frame->types[neighbor.atom]];
      }
      merge(extremes, of_atom);
    }
  }
  return extremes;
}

}  // namespace

NeighborStatistics neighbor_statistics(std::span<const System> systems, int type_count,
                                       double cutoff) {
  std::vector<const Frame*> frames;
  for (const System& system : systems) {
    for (const Frame& frame : system.frames) frames.push_back(&frame);
  }

  NeighborStatistics whole = no_neighbors(type_count);
  std::mutex mutex;
  const std::int64_t grain = 1 + std::ssize(frames) / (kTasksPerThread * thread_count());
  parallel_ranges(std::ssize(frames), grain, [&](std::int64_t begin, std::int64_t end) {
    const auto part = survey(std::span(frames).subspan(begin, end - begin), type_count, cutoff);
    const std::scoped_lock lock(mutex);
    merge(whole, part);
  });
  return whole;
}

}  // namespace deepwell
