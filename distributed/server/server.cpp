#include "deepwell/server/server.h"

#include <algorithm>
#include <utility>

#include "deepwell/base/log.h"
#include "deepwell/server/job.h"
#include "deepwell/train/blame.h"
#include "deepwell/train/stop.h"

namespace deepwell::server {
namespace {

/// Of that step of the round, over all shares.
std::vector<double> total_tally(const Round& round, std::size_t step) {
  std::vector<double> total(round.pushes.begin()->second.tallies[step].size());
  for (const auto& [first, push] : round.pushes)
    std::ranges::transform(total, push.tallies[step], total.begin(), std::plus());
  return total;
}

}  // namespace

Server::Server(std::unique_ptr<Gate> gate, Trainer& trainer, Offer offer)
    : offer_(std::move(offer)),
      publisher_(trainer.learner().changing(), offer_.settings.narrows()),
      gate_(std::move(gate)) {
  const DistributedSettings& settings = offer_.settings;
  Learner& learner = trainer.learner();
  Hub::Setup setup{
      .settings = settings,
      .welcome = {.run = fresh_seed() | 1, .timeout = settings.timeout},
      .course = trainer.course(),
      .on_round = [this](Round round) { leave([&] { round_ = std::move(round); }); },
      .on_failure =
          [this](Hub::Failure failure) { leave([&] { failure_ = std::move(failure); }); }};
  std::vector<TaskSetup> tasks;
  for (const Task& task : trainer.tasks()) {
    setup.push_layouts.push_back(
        layout_of(pushed_arrays(learner, tasks.size(), settings), settings.narrows()));
    setup.welcome.push_bytes.push_back(byte_count(setup.push_layouts.back()));
    setup.welcome.tally_sizes.push_back(task.loss().tally_size());
    tasks.push_back(task.setup());
  }
  setup.welcome.job = describe_job(tasks);
  setup.welcome.model = digest_of_models(tasks);
  setup.models = {setup.welcome.model, offer_.given_models};
  Arrays untrained = untrained_arrays(tasks);
  for (Array& array : untrained) array = array.clone();  // Hooks change some of them at each step.
  setup.untrained = std::make_shared<Arrays>(std::move(untrained));
  if (settings.local_steps > 1)
    mean_change_ = allocate(layout_of(pushed_arrays(learner, 0, settings)));

  const RunSettings& run = tasks[0].input.training;
  hub_.emplace(std::move(setup),
               Ledger(trainer.course().fork(), trainer.steps_done(), settings,
                      {run.disp_freq, run.save_freq}),
               next_edition(learner));
  gate_->open(*hub_, {run.disp_training ? run.disp_file : "",
                      [this](Gate::Page::Deliver deliver) {
                        leave([&] { orders_.push_back(std::move(deliver)); });
                      },
                      std::move(offer_.files)});
}

// NOLINTNEXTLINE(bugprone-exception-escape): only if memory runs out.
Server::~Server() { gate_->see_off_workers(); }

void Server::leave(FunctionRef<void()> change) {
  {
    const std::scoped_lock lock(mutex_);
    change();
  }
  has_mail_.notify_one();
}

Edition Server::next_edition(Learner& learner) {
  Edition edition = publisher_.publish();
  for (std::size_t task = 0; task < learner.task_count(); ++task)
    edition.tables.push_back(learner.objective(task).tables());
  return edition;
}

/// Empty if the process is asked to stop first.
std::optional<Round> Server::await_round(Learner& learner) {
  while (!stop_requested()) {
    std::unique_lock lock(mutex_);
    has_mail_.wait_for(lock, kBetweenStopChecks,
                       [&] { return round_ || failure_ || !orders_.empty(); });
    const std::optional<Hub::Failure> failure = failure_;
    std::optional<Round> round = std::exchange(round_, std::nullopt);
    const std::vector<Gate::Page::Deliver> orders = std::exchange(orders_, {});
    lock.unlock();
    if (failure && failure->not_finite) {
      throw Error("{}. Look at {}", failure->reason, frame_at_fault(learner, *failure->not_finite));
    }
    if (failure) throw Error("{}", failure->reason);
    if (!orders.empty()) deliver_models(orders);
    if (round) return round;
  }
  return std::nullopt;
}

void Server::deliver_models(const std::vector<Gate::Page::Deliver>& orders) const {
  std::string bytes;
  try {
    bytes = offer_.model_file();
  } catch (const std::exception& error) {
    log_warning("the model cannot be downloaded: {}", error.what());
  }
  for (const auto& deliver : orders) deliver(bytes);
}

void Server::apply(Round& round, Learner& learner) {
  const StepPlan& first = round.steps[0];
  const Arrays target = pushed_arrays(learner, first.task, offer_.settings);
  if (offer_.settings.local_steps > 1) {
    round.sum.write(mean_change_);
    add(target, 1, mean_change_, target);
    for (std::size_t step = 0; step < round.steps.size(); ++step) learner.advance_hooks();
    return;
  }
  compensation_.write(round, target);
  learner.update(first);

  auto& [pieces, runs] = learner.objective(first.task).tables();
  pieces = 1;
  for (const auto& [share, push] : round.pushes) pieces = std::max(pieces, push.table_pieces);
  pieces = std::min(pieces, kMaxTablePieces);
  ++runs;
}

Strategy::Advance Server::advance(Course& course, Learner& learner, std::int64_t /*steps_done*/) {
  std::optional<Round> round = await_round(learner);
  if (!round) return {.stop = true};
  apply(*round, learner);
  round->sum =
      round->stale_sum = {};  // Its memory is free for the pushes that the next edition brings.
  gate_->post([this, edition = next_edition(learner)] { hub_->publish(edition); });

  Advance advance{.stop = stop_requested()};
  for (std::size_t step = 0; step < round->steps.size(); ++step) {
    // The ledger draws ahead. The trainer's course follows, and is what a checkpoint holds.
    const StepPlan& plan = round->steps[step];
    advance.steps.push_back({course.draw(plan.number - 1, static_cast<int>(plan.batches.size())),
                             total_tally(*round, step)});
  }
  return advance;
}

void Server::dismiss(Farewell farewell) {
  gate_->post([this, farewell = std::move(farewell)] { hub_->dismiss(farewell); });
}

}  // namespace deepwell::server
