#pragma once

#include <memory>

#include "deepwell/graph/array.h"

namespace deepwell {

/// A stretch of a gradient, the weights that follow it, and which member of a team moves those.
struct Piece {
  Array gradient;
  std::vector<Array> weights;
  int owner = 0;
};

/// Sums a gradient over all processes while it is still being computed. The processes form teams of
/// consecutive ranks, and in each team only a piece's owner gets its sum. This base class is the
/// reduction of a process that trains alone.
class Reduction {
 public:
  virtual ~Reduction() = default;

  virtual void begin() {}
  /// This process's part of that piece is final. Each is offered once, in any order.
  virtual void offer(std::size_t /*piece*/) {}
  /// Moves along what is under way, without waiting.
  virtual void poll() {}
  /// Returns when the pieces that this process owns hold their sums, the same bits in each team.
  virtual void finish() {}

  /// Copies each piece's weights from its owner to the rest of the team.
  virtual void spread_weights() {}
};

/// How the processes of one job share numbers. All of them make the same calls in the same order.
/// This base class is the exchange of a process that trains alone.
class Exchange {
 public:
  virtual ~Exchange() = default;

  virtual int rank() const { return 0; }
  virtual int size() const { return 1; }

  /// Replaces the numbers by their sum over all processes, the same bits on each.
  virtual void sum(const Array& /*values*/) {}
  /// The same, for numbers that a device holds and will need: it may return before that is done.
  virtual void queue_sum(const Array& values) { sum(values); }
  /// Replaces the numbers by those of rank 0.
  virtual void broadcast(const Array& /*values*/) {}
  /// `team_size` divides size().
  virtual std::unique_ptr<Reduction> plan_reduction(const std::vector<Piece>& pieces,
                                                    int team_size);

  /// Returns once every process has called it.
  void wait_for_all() { sum(Array::scalar(0.0)); }
  /// Rank 0's, on every process.
  std::string text_of_first(std::string text);
  /// [rank, number]: the numbers of every process. All give equally many.
  Array gather(std::span<const double> own);
  /// Whether this process does item `index` of work that is dealt out in turn.
  bool takes(std::size_t index) const { return static_cast<int>(index % size()) == rank(); }
};

/// The exchange of a process that works alone, whatever job it is part of.
Exchange& no_exchange();

}  // namespace deepwell
