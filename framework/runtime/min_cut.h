#pragma once

#include <cstdint>
#include <vector>

namespace deepwell {

/// A directed network, and the cheapest set of edges that separates its source from its sink.
class MinCut {
 public:
  static constexpr int kSource = 0;
  static constexpr int kSink = 1;
  static constexpr std::int64_t kUncuttable = std::int64_t{1} << 60;

  explicit MinCut(int vertices) : leaving_(vertices) {}

  void add_edge(int from, int to, std::int64_t cost);

  /// [vertex]: whether it is on the sink's side. Of equal cuts, this is the nearest to the sink.
  std::vector<bool> sink_side();

 private:
  /// Edges come in pairs, each beside its reverse.
  struct Edge {
    int to;
    std::int64_t room;
  };

  void measure_distances();
  std::int64_t push(int vertex, std::int64_t most);

  std::vector<Edge> edges_;
  std::vector<std::vector<int>> leaving_;  // [vertex], edges.
  std::vector<int> distance_;              // [vertex], to the sink through edges with room, or -1.
  std::vector<std::size_t> tried_;         // [vertex], how many of its edges lead nowhere.
};

}  // namespace deepwell
