#include "deepwell/server/ledger.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace deepwell::server {

Ledger::Ledger(Course course, std::int64_t steps_done, DistributedSettings settings,
               std::vector<std::int64_t> pauses)
    : course_(std::move(course)),
      settings_(std::move(settings)),
      pauses_(std::move(pauses)),
      steps_done_(steps_done),
      steps_drawn_(steps_done) {}

bool Ledger::open_round(std::int64_t ranks) {
  std::int64_t length = std::min(settings_.local_steps, course_.total_steps() - steps_drawn_);
  for (const std::int64_t period : pauses_)
    length = std::min(length, period - steps_drawn_ % period);
  if (length <= 0 || std::ssize(open_) > settings_.staleness) return false;

  const std::int64_t width =
      settings_.batches_per_step.value_or(std::min(ranks, kMaxBatchesPerStep));
  OpenRound& open = open_.emplace_back(
      OpenRound{.step_count = length, .shares = std::vector<Share>(width), .missing = width});
  for (; length > 0; --length)
    open.round.steps.push_back(course_.draw(steps_drawn_++, static_cast<int>(width)));
  return true;
}

std::int64_t Ledger::lead_of(double seconds, const Attendance& attendance) const {
  const double rounds_per_second =
      attendance.shares_per_second /
      static_cast<double>(settings_.batches_per_step.value_or(attendance.ranks));
  return std::clamp<std::int64_t>(
      std::llround((seconds - attendance.least_seconds) * rounds_per_second), 0,
      settings_.staleness);
}

bool Ledger::oldest_is_on_time(double seconds, Clock::time_point now) const {
  return !open_.empty() && std::ranges::all_of(open_.front().shares, [&](const Share& share) {
    return share.is_done || (share.holder != 0 && now < share.due + duration_of(seconds));
  });
}

/// The first run of shares that qualify, at least `lead` rounds after the oldest.
std::optional<Ticket> Ledger::find(std::int64_t ranks, FunctionRef<bool(const Share&)> qualifies,
                                   std::int64_t lead) const {
  const auto suits = [&](const Share& share) { return !share.is_done && qualifies(share); };
  for (std::int64_t index = lead; index < std::ssize(open_); ++index) {
    const std::vector<Share>& shares = open_[index].shares;
    const auto first = std::ranges::find_if(shares, suits);
    const auto last = std::find_if_not(first, first + std::min(ranks, shares.end() - first), suits);
    if (first != last)
      return Ticket{version_ + index, version_, first - shares.begin(), last - first};
  }
  return std::nullopt;
}

std::optional<Ticket> Ledger::assign(WorkerId worker, std::int64_t ranks, Attendance attendance,
                                     Clock::time_point now, double usual_seconds) {
  if (!open_.empty() && open_.front().missing == 0) return std::nullopt;  // Newer weights are near.
  const auto is_free = [&](const Share& share) {
    return share.holder == 0 && (std::ranges::count(share.failed_on, worker) == 0 ||
                                 std::ssize(share.failed_on) >= attendance.workers);
  };
  // Its holder may be slow and not stuck, so that one's ticket stays good. The first to deliver
  // wins.
  const auto is_overdue = [&](const Share& share) {
    return now - share.since > duration_of(std::max(settings_.timeout, 2 * usual_seconds));
  };

  const std::int64_t lead = lead_of(usual_seconds, attendance);
  if (lead == 0 && usual_seconds > 0 && oldest_is_on_time(usual_seconds, now)) return std::nullopt;
  std::optional<Ticket> ticket = find(ranks, is_free, lead);
  while (!ticket && open_round(attendance.ranks)) ticket = find(ranks, is_free, lead);
  if (!ticket) ticket = find(ranks, is_free);
  if (!ticket) ticket = find(ranks, is_overdue);
  if (!ticket) return std::nullopt;
  for (Share& share : shares_of(*ticket)) {
    share.holder = worker;
    share.since = now;
    share.due = now + duration_of(usual_seconds);
  }
  return ticket;
}

void Ledger::release(WorkerId worker) {
  for (OpenRound& open : open_) {
    for (Share& share : open.shares) {
      if (share.holder == worker) share.holder = 0;
    }
  }
}

bool Ledger::is_wanted(const Ticket& ticket) const {
  const auto [round, version, first, count] = ticket;
  if (version < 0 || version > version_ || round < version ||
      round - version > settings_.staleness || round >= version_ + std::ssize(open_)) {
    throw Violation("round {} was not given out with version {} of the weights", round, version);
  }
  if (round < version_) return false;
  const std::vector<Share>& shares = open_[round - version_].shares;
  if (first < 0 || count < 1 || count > std::ssize(shares) - first) {
    throw Violation("round {} has no {} shares from {} on", round, count, first);
  }
  return std::ranges::none_of(std::span(shares).subspan(first, count), &Share::is_done);
}

const std::vector<StepPlan>& Ledger::steps_of(const Ticket& ticket) const {
  return open_.at(ticket.round - version_).round.steps;
}

std::span<Ledger::Share> Ledger::shares_of(const Ticket& ticket) {
  return std::span(open_.at(ticket.round - version_).shares).subspan(ticket.first, ticket.count);
}

void Ledger::accept(Push push, Payload payload) {
  const Ticket ticket = push.ticket;
  for (Share& share : shares_of(ticket)) share.is_done = true;
  OpenRound& open = open_[ticket.round - version_];
  open.missing -= ticket.count;
  (ticket.version == ticket.round ? open.round.sum : open.round.stale_sum)
      .add(std::move(payload), sums_);
  open.round.pushes.emplace(ticket.first, std::move(push));
}

std::int64_t Ledger::fail(WorkerId worker, const Ticket& ticket, Clock::time_point now) {
  std::int64_t failures = 1;
  for (Share& share : shares_of(ticket)) {
    share.failed_on.push_back(worker);
    share.since = now;
    if (std::ranges::count(share.failed_on, worker) == std::ssize(share.failed_on)) continue;
    failures = std::max(failures, std::ssize(share.failed_on));
  }
  release(worker);
  return failures;
}

bool Ledger::has_failed(WorkerId worker) const {
  return std::ranges::any_of(open_, [&](const OpenRound& open) {
    return std::ranges::any_of(open.shares, [&](const Share& share) {
      return !share.is_done && std::ranges::count(share.failed_on, worker) > 0;
    });
  });
}

std::optional<Round> Ledger::take_complete() {
  if (open_.empty() || open_.front().missing > 0 || std::exchange(open_.front().is_taken, true))
    return std::nullopt;
  return std::move(open_.front().round);
}

void Ledger::advance() {
  steps_done_ += open_.front().step_count;
  open_.pop_front();
  ++version_;
}

}  // namespace deepwell::server
