#pragma once

#include <functional>

#include "deepwell/server/ledger.h"
#include "deepwell/server/publisher.h"
#include "deepwell/server/status.h"

namespace deepwell::server {

/// Deals out the work and takes in the results. It knows workers only as peers, and nothing of
/// sockets. One thread makes all of its calls; those for a worker throw Violation if it is at
/// fault.
class Hub {
 public:
  /// Why the run cannot go on, and the step if it is for numbers that are not finite.
  struct Failure {
    std::string reason;
    std::optional<StepPlan> not_finite;
  };
  struct Setup {
    DistributedSettings settings;
    Welcome welcome;
    Payload untrained;
    /// The digests that a worker may insist on.
    std::vector<std::string> models;
    /// [task]
    std::vector<Layout> push_layouts;
    /// The trainer's course, for its length and its rates.
    const Course& course;
    /// Are told of a complete round, which is to be answered with publish(), and of the end.
    std::function<void(Round)> on_round;
    std::function<void(Failure)> on_failure;
  };
  Hub(Setup setup, Ledger ledger, Edition edition);

  const DistributedSettings& settings() const { return setup_.settings; }

  /// Why a worker with a good token cannot stay, if it cannot.
  std::optional<Farewell> objection_to(const Hello& hello) const;
  /// Welcomes it, in the place of its last connection.
  void admit(const Hello& hello, Peer& peer, std::string address);
  /// The peer is not used again.
  void drop(Peer& peer, std::string_view reason);
  bool has_workers() const { return !workers_.empty(); }

  /// Any message but a push. Returns whether the worker stays.
  bool hear(Peer& peer, const Incoming& incoming);
  /// What its payload has to be read as. Null if it is not needed, and can be skipped.
  const Layout* examine(const Push& push, const Incoming& incoming) const;
  std::int64_t largest_push() const;
  void on_push(Peer& peer, Push push, Payload payload);

  void publish(Edition edition);
  /// Gives work to the idle. It has to be called now and then, for work that becomes overdue.
  void dispatch();
  /// Says this to all workers, and to those that come later.
  void dismiss(const Farewell& farewell);

  Status status() const;

 private:
  struct Worker {
    WorkerId id;
    Status::Worker shown;
    std::optional<std::int64_t> version;  // Of its weights. Absent until it is ready.
    Ticket ticket;
    Clock::time_point assigned;
    int failures_in_a_row = 0;
  };
  struct Milestone {
    Clock::time_point time;
    std::int64_t steps, frames;
  };

  Worker& worker_at(Peer& peer);
  void make_idle(Peer& peer, std::int64_t version);
  void on_farewell(Peer& peer, const Farewell& farewell);
  void assign(Peer& peer, const Ticket& ticket);
  void record_failure(Worker& worker, const Ticket& ticket, std::string_view what);
  void hand_over();
  void measure_pace();

  Setup setup_;
  Ledger ledger_;
  Edition edition_;
  std::map<Peer*, Worker> workers_;
  std::deque<Peer*> idle_;  // The longest idle first.
  Ledger::Attendance attendance_;
  std::optional<Farewell> dismissal_;
  Status status_;
  std::int64_t frames_ = 0;
  std::deque<Milestone> milestones_;
};

}  // namespace deepwell::server
