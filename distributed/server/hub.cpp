#include "deepwell/server/hub.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "deepwell/base/log.h"
#include "deepwell/train/blame.h"

namespace deepwell::server {
namespace {

/// A share that fails this often is at fault itself, or the weights are. A worker that fails more
/// often than that in a row is not failing on one share.
constexpr int kMostFailures = 3;

constexpr std::string_view kNotFinite = "the loss or its gradient is not finite";

/// Throughput is measured over this many rounds.
constexpr std::size_t kMilestones = 100;

bool is_finite(const Push& push, const Arrays& payload) {
  const auto has_finite_loss = [](const std::vector<double>& tally) {
    return std::isfinite(tally[0]);
  };
  return std::ranges::all_of(push.tallies, has_finite_loss) && all_finite(payload);
}

}  // namespace

Hub::Hub(Setup setup, Ledger ledger, Edition edition)
    : setup_(std::move(setup)), ledger_(std::move(ledger)), edition_(std::move(edition)) {
  status_.total_steps = setup_.course.total_steps();
  status_.staleness.resize(settings().staleness + 1);
}

std::optional<Farewell> Hub::objection_to(const Hello& hello) const {
  using enum Farewell::Cause;
  if (hello.worker == 0 || hello.ranks < 1 || hello.ranks > kMaxBatchesPerStep)
    throw Violation("a worker needs a number, and 1 to {} ranks", kMaxBatchesPerStep);
  if (!hello.model.empty() && std::ranges::count(setup_.models, hello.model) == 0) {
    return Farewell{refused, "the worker has a different model than the server"};
  }
  const bool is_known = std::ranges::any_of(
      workers_, [&](const auto& entry) { return entry.second.id == hello.worker; });
  if (!is_known && std::ssize(workers_) >= settings().max_workers) {
    return Farewell{later,
                    fmt::format("the server has its max_workers, {}", settings().max_workers)};
  }
  return dismissal_;
}

void Hub::admit(const Hello& hello, Peer& peer, std::string address) {
  const auto earlier =
      std::ranges::find(workers_, hello.worker, [](const auto& entry) { return entry.second.id; });
  if (earlier != workers_.end()) {
    earlier->first->close("it has connected anew");
    drop(*earlier->first, "it has connected anew");
  }
  log_info("worker {} joined from {} with {} rank(s)", hello.name, address, hello.ranks);
  workers_.emplace(&peer, Worker{hello.worker, {hello.name, std::move(address), hello.ranks}});
  if (hello.run != setup_.welcome.run) return peer.send(encode(setup_.welcome, {setup_.untrained}));
  Welcome again = setup_.welcome;
  again.job.clear();
  peer.send(encode(again));
}

void Hub::drop(Peer& peer, std::string_view reason) {
  const auto entry = workers_.extract(&peer);
  if (entry.empty()) return;
  const Worker& worker = entry.mapped();
  std::erase(idle_, &peer);
  if (worker.version) {
    --attendance_.workers;
    attendance_.ranks -= worker.shown.ranks;
  }
  if (dismissal_) return;
  log_warning("lost worker {}: {}", worker.shown.name, reason);
  if (worker.shown.is_busy && ledger_.is_wanted(worker.ticket)) {
    log_warning("it was working on {}",
                describe_batch(ledger_.steps_of(worker.ticket)[0].batches[worker.ticket.first]));
  }
  ++status_.workers_lost;
  ledger_.release(worker.id);
  dispatch();
}

Hub::Worker& Hub::worker_at(Peer& peer) {
  const auto found = workers_.find(&peer);
  if (found == workers_.end()) throw Disconnected("it has connected anew");
  return found->second;
}

void Hub::make_idle(Peer& peer, std::int64_t version) {
  Worker& worker = worker_at(peer);
  if (!worker.version) {
    ++attendance_.workers;
    attendance_.ranks += worker.shown.ranks;
  }
  if (!worker.version || worker.shown.is_busy) idle_.push_back(&peer);
  worker.version = version;
  worker.shown.is_busy = false;
  ledger_.release(worker.id);
  dispatch();
}

bool Hub::hear(Peer& peer, const Incoming& incoming) {
  const Kind kind = incoming.header.kind;
  incoming.expect_payload(0);
  if (kind == Kind::ready) {
    make_idle(peer, decode<Ready>(incoming.fields).version);
  } else if (kind == Kind::farewell) {
    on_farewell(peer, decode<Farewell>(incoming.fields));
  } else {
    throw Violation("a worker sends no message of kind {}", static_cast<int>(kind));
  }
  return kind == Kind::ready;
}

std::int64_t Hub::largest_push() const { return std::ranges::max(setup_.welcome.push_bytes); }

const Layout* Hub::examine(const Push& push, const Incoming& incoming) const {
  if (!ledger_.is_wanted(push.ticket)) {
    if (std::cmp_greater(incoming.header.payload_bytes, largest_push()))
      incoming.expect_payload(largest_push());
    return nullptr;
  }
  const std::vector<StepPlan>& steps = ledger_.steps_of(push.ticket);
  const auto fits = [&](const std::vector<double>& tally, const StepPlan& step) {
    return std::ssize(tally) == setup_.welcome.tally_sizes[step.task];
  };
  if (!std::ranges::equal(push.tallies, steps, fits))
    throw Violation("a push's tallies do not fit its steps");
  incoming.expect_payload(setup_.welcome.push_bytes[steps[0].task]);
  return &setup_.push_layouts[steps[0].task];
}

void Hub::on_push(Peer& peer, Push push, Payload payload) {
  using enum Receipt::Verdict;
  Worker& worker = worker_at(peer);
  const Ticket ticket = push.ticket;
  if (payload) status_.bytes_received += byte_count(layout_of(*payload));
  if (!payload ||
      !ledger_.is_wanted(ticket)) {  // Another may have been faster, even since examine().
    ++status_.superfluous;
    peer.send(encode(Receipt{superfluous}));
  } else if (!is_finite(push, *payload)) {
    ++status_.not_finite;
    record_failure(worker, ticket, kNotFinite);
    peer.send(encode(Receipt{not_finite}));
    if (++worker.failures_in_a_row > kMostFailures)
      throw Violation("its last {} results were not finite", worker.failures_in_a_row);
  } else {
    ++status_.staleness[ticket.round - ticket.version];
    ++worker.shown.pushes;
    if (worker.shown.is_busy)
      worker.shown.seconds_per_push = seconds_of(Clock::now() - worker.assigned);
    worker.failures_in_a_row = 0;
    ledger_.accept(std::move(push), std::move(payload));
    hand_over();
    peer.send(encode(Receipt{accepted}));
  }
  make_idle(peer, ticket.version);
}

void Hub::on_farewell(Peer& peer, const Farewell& farewell) {
  Worker& worker = worker_at(peer);
  if (farewell.cause == Farewell::Cause::failed && worker.shown.is_busy &&
      ledger_.is_wanted(worker.ticket)) {
    record_failure(worker, worker.ticket, farewell.reason);
  }
  drop(peer, farewell.reason);
}

void Hub::record_failure(Worker& worker, const Ticket& ticket, std::string_view what) {
  const std::vector<StepPlan>& steps = ledger_.steps_of(ticket);
  const bool is_one_batch = steps.size() == 1 && ticket.count == 1;
  const std::string failure = fmt::format("step {}, on {}{}: {}", steps[0].number,
                                          describe_batch(steps[0].batches[ticket.first]),
                                          is_one_batch ? "" : " or a later batch", what);
  log_warning("rejected the work of {} at {}", worker.shown.name, failure);
  if (ledger_.fail(worker.id, ticket, Clock::now()) < kMostFailures || dismissal_) return;
  const std::string reason = fmt::format("{} tries have failed at {}", kMostFailures, failure);
  setup_.on_failure({reason, what == kNotFinite ? std::optional(steps[0]) : std::nullopt});
  dismiss({Farewell::Cause::failed, reason});
}

void Hub::hand_over() {
  std::optional<Round> round = ledger_.take_complete();
  if (!round) return;
  for (const StepPlan& step : round->steps) frames_ += step.total_frames;
  setup_.on_round(std::move(*round));
}

void Hub::publish(Edition edition) {
  edition_ = std::move(edition);
  ledger_.advance();
  milestones_.push_back({Clock::now(), ledger_.steps_done(), frames_});
  if (milestones_.size() > kMilestones) milestones_.pop_front();
  hand_over();
  dispatch();
}

void Hub::measure_pace() {
  attendance_.shares_per_second = attendance_.least_seconds = 0;
  for (const auto& [peer, worker] : workers_) {
    const double seconds = worker.shown.seconds_per_push;
    if (seconds <= 0) continue;
    if (attendance_.shares_per_second == 0 || seconds < attendance_.least_seconds)
      attendance_.least_seconds = seconds;
    attendance_.shares_per_second += static_cast<double>(worker.shown.ranks) / seconds;
  }
}

void Hub::dispatch() {
  if (settings().staleness > 0) measure_pace();
  // Work that one worker is not given, the next is not either, unless the first has failed at it.
  for (auto next = idle_.begin(); !dismissal_ && next != idle_.end();) {
    const Worker& worker = workers_.at(*next);
    if (const auto ticket = ledger_.assign(worker.id, worker.shown.ranks, attendance_, Clock::now(),
                                           worker.shown.seconds_per_push)) {
      assign(**next, *ticket);
      next = idle_.erase(next);
    } else if (ledger_.has_failed(worker.id)) {
      ++next;
    } else {
      break;
    }
  }
}

void Hub::assign(Peer& peer, const Ticket& ticket) {
  Worker& worker = workers_.at(&peer);
  auto [changes, payloads] = edition_.way_from(worker.version.value());
  Assignment assignment{.ticket = ticket, .changes = changes};
  for (const StepPlan& whole : ledger_.steps_of(ticket)) {
    const auto first = whole.batches.begin() + ticket.first;
    StepPlan& own = assignment.steps.emplace_back(StepPlan{whole.number,
                                                           whole.task,
                                                           whole.rate,
                                                           whole.rate_ratio,
                                                           whole.rate_factor,
                                                           whole.total_frames,
                                                           {first, first + ticket.count}});
    if (settings().local_steps == 1) continue;
    // It takes the step as if its own batches were all there are.
    own.total_frames = count_frames(own.batches);
    own.rate_factor = setup_.course.schedule().worker_factor(static_cast<int>(ticket.count));
    assignment.weight =
        static_cast<double>(ticket.count) / static_cast<double>(whole.batches.size());
  }
  if (settings().staleness == 0 && settings().local_steps == 1) {
    // The tables steer rounding. With the server's, the bits do not depend on who does a share.
    const auto [pieces, runs] = edition_.tables[assignment.steps[0].task];
    assignment.table_pieces = pieces;
    assignment.table_runs = runs;
  }
  for (const Payload& payload : payloads) status_.bytes_sent += byte_count(layout_of(*payload));
  worker.ticket = ticket;
  worker.assigned = Clock::now();
  worker.shown.is_busy = true;
  peer.send(encode(assignment, std::move(payloads)));
}

void Hub::dismiss(const Farewell& farewell) {
  if (dismissal_) return;
  dismissal_ = farewell;
  for (const auto& [peer, worker] : workers_) peer->send(encode(farewell));
}

Status Hub::status() const {
  Status status = status_;
  status.step = ledger_.steps_done();
  if (milestones_.size() > 1) {
    const double seconds = seconds_of(Clock::now() - milestones_.front().time);
    status.steps_per_second =
        static_cast<double>(status.step - milestones_.front().steps) / seconds;
    status.frames_per_second =
        static_cast<double>(milestones_.back().frames - milestones_.front().frames) / seconds;
  }
  for (const auto& [peer, worker] : workers_) status.workers.push_back(worker.shown);
  std::ranges::sort(status.workers, {}, &Status::Worker::name);
  return status;
}

}  // namespace deepwell::server
