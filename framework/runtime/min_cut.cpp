#include "deepwell/runtime/min_cut.h"

#include <algorithm>

// By the largest flow, which Dinitz's method finds.

namespace deepwell {

void MinCut::add_edge(int from, int to, std::int64_t cost) {
  leaving_[from].push_back(static_cast<int>(edges_.size()));
  edges_.push_back({to, cost});
  leaving_[to].push_back(static_cast<int>(edges_.size()));
  edges_.push_back({from, 0});
}

std::vector<bool> MinCut::sink_side() {
  for (measure_distances(); distance_[kSource] >= 0; measure_distances()) {
    tried_.assign(leaving_.size(), 0);
    while (push(kSource, kUncuttable) > 0) {
    }
  }
  std::vector<bool> side(distance_.size());
  std::transform(distance_.begin(), distance_.end(), side.begin(),
                 [](int distance) { return distance >= 0; });
  return side;
}

void MinCut::measure_distances() {
  distance_.assign(leaving_.size(), -1);
  distance_[kSink] = 0;
  std::vector<int> queue{kSink};
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const int vertex = queue[next];
    for (const int edge : leaving_[vertex]) {
      const int from = edges_[edge].to;
      if (edges_[edge ^ 1].room == 0 || distance_[from] >= 0) continue;
      distance_[from] = distance_[vertex] + 1;
      queue.push_back(from);
    }
  }
}

std::int64_t MinCut::push(int vertex, std::int64_t most) {
  if (vertex == kSink) return most;
  for (std::size_t& tried = tried_[vertex]; tried < leaving_[vertex].size(); ++tried) {
    const int edge = leaving_[vertex][tried];
    const auto [to, room] = edges_[edge];
    if (room == 0 || distance_[to] != distance_[vertex] - 1) continue;
    if (const std::int64_t flow = push(to, std::min(most, room)); flow > 0) {
      edges_[edge].room -= flow;
      edges_[edge ^ 1].room += flow;
      return flow;
    }
  }
  return 0;
}

}  // namespace deepwell
