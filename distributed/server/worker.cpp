#include "deepwell/server/worker.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include "deepwell/base/host.h"
#include "deepwell/base/log.h"
#include "deepwell/server/apprentice.h"
#include "deepwell/train/stop.h"

namespace deepwell::server {
namespace {

/// What rank 0 has its group do: build the job in `text`, carry out the assignment there, or end.
struct Order {
  Kind kind = Kind::farewell;
  std::string text;
};

/// The pauses between tries. They double, and are jittered so that workers do not return all at
/// once.
class BackOff {
 public:
  void reset() { since_.reset(); }
  bool is_fresh() const { return !since_; }

  /// Returns false, without a pause, once `patience` seconds have passed since the first.
  bool pause(double patience) {
    constexpr double kShortest = 0.05;
    constexpr double kLongest = 5;
    seconds_ = since_ ? std::min(2 * seconds_, kLongest) : kShortest;
    if (!since_) since_ = Clock::now();
    if (seconds_of(Clock::now() - *since_) >= patience) return false;
    const auto end = Clock::now() + duration_of(seconds_ * rng_.uniform(0.5, 1));
    while (Clock::now() < end && !stop_requested()) {
      std::this_thread::sleep_until(std::min(end, Clock::now() + kBetweenStopChecks));
    }
    return true;
  }

 private:
  std::optional<Clock::time_point> since_;
  double seconds_ = 0;
  Rng rng_{static_cast<std::uint64_t>(fresh_seed())};
};

class Worker {
 public:
  Worker(const WorkerSettings& settings, Exchange& group)
      : settings_(settings),
        group_(group),
        hello_{.token = settings.credentials.token,
               .model = settings.model,
               .name = fmt::format("{}/{}", host_name(), getpid()),
               .worker = fresh_seed() | 1,
               .ranks = group.size()} {}

  void run() {
    for (;;) {
      Order order = group_.rank() == 0 ? within(fmt::format("the server at {}", settings_.server),
                                                [&] { return next_order(); })
                                       : Order();
      const Array kind = Array::scalar(static_cast<std::int32_t>(order.kind));
      group_.broadcast(kind);
      order = {static_cast<Kind>(kind.as<std::int32_t>()[0]),
               group_.text_of_first(std::move(order.text))};
      if (order.kind == Kind::farewell) return;
      try {
        if (order.kind == Kind::welcome) take_on(order.text);
        if (order.kind == Kind::assignment && !carry_out(order.text)) return;
      } catch (const std::exception& error) {
        part({Farewell::Cause::failed, error.what()});
        throw;
      }
    }
  }

 private:
  void take_on(const std::string& description) {
    apprentice_.reset();
    apprentice_.emplace(job_ ? std::move(job_) : std::make_unique<Job>(description), group_);
    if (!link_) return;
    apprentice_->check_sizes(welcome_);
    link_->send(encode(Ready{}));
  }

  bool carry_out(const std::string& fields) {
    unanswered_ = apprentice_.value().carry_out(decode<Assignment>(fields));
    if (!unanswered_) {
      log_info("stopping, as asked, after {} pushes", pushes_);
    } else if (link_) {
      link_->send(*unanswered_);
    }
    return unanswered_.has_value();
  }

  /// Tells the server why, if it can still be told.
  void part(const Farewell& farewell) {
    if (!link_) return;
    try {
      link_->send(encode(farewell));
      link_->receive();
    } catch (const Error&) {  // It hangs up.
      link_.reset();
    }
  }

  Order next_order() {
    while (!stop_requested()) {
      try {
        if (!link_) {
          link_ = settings_.shortcut ? settings_.shortcut()
                                     : connect(settings_.server, settings_.credentials);
          link_->send(encode(hello_));
        }
        if (std::optional<Order> order = hear(link_->receive())) return std::move(*order);
      } catch (const Disconnected& loss) {
        link_.reset();
        if (stop_requested()) break;
        if (back_off_.is_fresh())
          log_warning("no contact with the server at {}: {}; trying for {:g} s", settings_.server,
                      loss.what(), settings_.patience);
        if (!back_off_.pause(settings_.patience))
          throw Error("no contact for {:g} s: {}", settings_.patience, loss.what());
      }
    }
    log_info("stopping, as asked, after {} pushes", pushes_);
    return {};
  }

  std::optional<Order> hear(Incoming incoming) {
    const Kind kind = incoming.header.kind;
    if (kind == Kind::farewell) return on_farewell(decode<Farewell>(incoming.fields));
    if (kind == Kind::welcome) return on_welcome(incoming);
    if (kind == Kind::assignment && apprentice_ && !unanswered_) {
      take_weights(incoming);
      return Order{kind, std::move(incoming.fields)};
    }
    if (kind != Kind::receipt || !unanswered_)
      throw Violation("a message of kind {} is out of turn", static_cast<int>(kind));
    incoming.expect_payload(0);
    unanswered_.reset();
    ++pushes_;
    if (decode<Receipt>(incoming.fields).verdict == Receipt::Verdict::not_finite) {
      log_warning("the server has rejected a result that is not finite");
      apprentice_->forget_remainders();
    }
    return std::nullopt;
  }

  Order on_farewell(const Farewell& farewell) {
    using enum Farewell::Cause;
    if (farewell.cause == later && settings_.outlasts_server)
      throw Disconnected("{}", farewell.reason);
    if (farewell.cause == refused) throw Error("it turned this worker away: {}", farewell.reason);
    if (farewell.cause != finished && farewell.cause != later) throw Error("{}", farewell.reason);
    if (settings_.outlasts_server)
      log_info("{}, after {} pushes from here", farewell.reason, pushes_);
    return {};
  }

  std::optional<Order> on_welcome(const Incoming& incoming) {
    welcome_ = decode<Welcome>(incoming.fields);
    if (std::isnan(welcome_.timeout) || welcome_.timeout <= 0 || welcome_.timeout > 1e6)
      throw Violation("its timeout is {}", welcome_.timeout);
    link_->trust(welcome_.timeout);
    back_off_.reset();
    if (settings_.outlasts_server) log_info("working for the server at {}", settings_.server);
    if (apprentice_ && welcome_.run == hello_.run) {
      incoming.expect_payload(0);
      // The push may have arrived. If so, the server knows it for a repeat.
      link_->send(unanswered_ ? *unanswered_ : encode(Ready{version_}));
      return std::nullopt;
    }

    job_ = std::make_unique<Job>(welcome_.job);
    const Arrays untrained = untrained_arrays(job_->tasks());
    incoming.expect_payload(byte_count(layout_of(untrained)));
    link_->read_payload(untrained);
    hello_.run = welcome_.run;
    hello_.model = welcome_.model;
    version_ = kNoVersion;
    unanswered_.reset();
    return Order{Kind::welcome, welcome_.job};
  }

  void take_weights(const Incoming& incoming) {
    const auto assignment = decode<Assignment>(incoming.fields);
    const Arrays& weights = apprentice_->weights();
    const bool is_whole = assignment.changes == Assignment::kWholeWeights;
    if (!is_whole &&
        (version_ == kNoVersion || assignment.changes != assignment.ticket.version - version_)) {
      throw Violation("its changes do not lead from this worker's weights");
    }
    version_ = kNoVersion;  // If the connection ends now, they are neither the old nor the new.
    const Layout layout = layout_of(weights, !is_whole);
    incoming.expect_payload(byte_count(layout) * std::abs(assignment.changes));
    if (is_whole) link_->read_payload(weights);
    for (std::int64_t done = 0; done < assignment.changes; ++done) {
      const std::shared_ptr<Arrays> change = changes_.take(layout);
      link_->read_payload(*change);
      add(weights, 1, *change, weights);
    }
    version_ = assignment.ticket.version;
  }

  const WorkerSettings& settings_;
  Exchange& group_;
  std::optional<Apprentice> apprentice_;

  // The rest is rank 0's.
  Hello hello_;
  Welcome welcome_;
  std::unique_ptr<Job> job_;  // Until the apprentice has it.
  std::int64_t version_ = kNoVersion;
  std::optional<Message> unanswered_;
  std::int64_t pushes_ = 0;
  ArrayPool changes_;
  BackOff back_off_;
  std::unique_ptr<Link> link_;
};

}  // namespace

void work(const WorkerSettings& settings, Exchange& group) { Worker(settings, group).run(); }

}  // namespace deepwell::server
