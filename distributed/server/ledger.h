#pragma once

#include <map>

#include "deepwell/server/peer.h"

namespace deepwell::server {

using WorkerId = std::int64_t;

/// A round's steps, and what has come in for it.
struct Round {
  std::vector<StepPlan> steps;
  /// Of the pushes from the round's own version of the weights, and of those from older ones.
  OrderlessSum sum, stale_sum;
  /// By first share, so that they are added in one order.
  std::map<std::int64_t, Push> pushes;
};

/// The accounts of the work: which shares of which rounds are free, taken or done. A share counts
/// once, whoever delivers it and however often, so a result depends on no worker's fate.
///
/// Rounds are applied in order. With staleness S, S more may be open behind the oldest, and their
/// shares are computed from the weights of the time. A stale gradient is worth less, so those go to
/// the slow workers, and a fast one takes them only while another is late.
class Ledger {
 public:
  /// It draws from `course`, from the step after `steps_done` on. A round of several steps ends at
  /// any multiple of one of the `pauses`.
  Ledger(Course course, std::int64_t steps_done, DistributedSettings settings,
         std::vector<std::int64_t> pauses);

  /// Who is working.
  struct Attendance {
    std::int64_t workers = 0, ranks = 0;
    /// Of those that have delivered: how fast they are together, and the least that one took.
    double shares_per_second = 0, least_seconds = 0;
  };
  /// At most `ranks` shares: free ones, else those of a new round, else overdue ones.
  /// `usual_seconds` is how long this worker took last time: no share is overdue much sooner.
  std::optional<Ticket> assign(WorkerId worker, std::int64_t ranks, Attendance attendance,
                               Clock::time_point now, double usual_seconds = 0);
  /// Frees the worker's shares.
  void release(WorkerId worker);

  /// Whether all of its shares are still to be done. Throws Violation if it cannot have been
  /// issued.
  bool is_wanted(const Ticket& ticket) const;
  /// These take a ticket that is wanted. The steps have the batches of the whole round.
  const std::vector<StepPlan>& steps_of(const Ticket& ticket) const;
  void accept(Push push, Payload payload);
  /// Its shares go to other workers first. Returns how often one of them has failed by now, or 1
  /// while only this worker has tried: the fault may be its own.
  std::int64_t fail(WorkerId worker, const Ticket& ticket, Clock::time_point now);
  /// At a share that is still to be done.
  bool has_failed(WorkerId worker) const;

  /// The oldest round, once, when all of its shares are done. No work is given out until advance().
  std::optional<Round> take_complete();
  void advance();
  std::int64_t version() const { return version_; }
  std::int64_t steps_done() const { return steps_done_; }

 private:
  struct Share {
    bool is_done = false;
    WorkerId holder = 0;
    Clock::time_point since;  // It was taken, or failed.
    Clock::time_point due;    // By its holder's usual time.
    std::vector<WorkerId> failed_on;
  };
  struct OpenRound {
    Round round;
    std::int64_t step_count = 0;
    std::vector<Share> shares;
    std::int64_t missing = 0;
    bool is_taken = false;
  };

  bool open_round(std::int64_t ranks);
  /// How many rounds the others finish while a worker that takes so long does one share.
  std::int64_t lead_of(double seconds, const Attendance& attendance) const;
  /// Whether all shares of the oldest round are taken, and none is late by more than that.
  bool oldest_is_on_time(double seconds, Clock::time_point now) const;
  std::optional<Ticket> find(std::int64_t ranks, FunctionRef<bool(const Share&)> qualifies,
                             std::int64_t lead = 0) const;
  std::span<Share> shares_of(const Ticket& ticket);

  Course course_;
  DistributedSettings settings_;
  std::vector<std::int64_t> pauses_;
  std::int64_t steps_done_, steps_drawn_;
  std::int64_t version_ = 0;  // Also the number of the oldest round.
  std::deque<OpenRound> open_;
  ArrayPool sums_;
};

}  // namespace deepwell::server
