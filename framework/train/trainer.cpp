#include "deepwell/train/trainer.h"

#include <utility>

#include "deepwell/base/log.h"
#include "deepwell/train/calibration.h"

namespace deepwell {
namespace {

constexpr const char* kTables = "tables";

}  // namespace

Trainer::Trainer(const std::vector<TaskSetup>& tasks, Exchange& exchange, int batches_per_step)
    : input_(tasks.at(0).input),
      learner_(tasks, exchange, Shard::of(exchange, input_.training.distributed.optimizer_shards)),
      tasks_(make_tasks(tasks, exchange)),
      course_(tasks, batches_per_step),
      all_reduce_(tasks, course_, exchange),
      seed_(Array::scalar(input_.training.seed ? *input_.training.seed : fresh_seed())),
      rate_(course_.schedule()(0)) {
  for (const TaskSetup& task : tasks) broadcast_model(task.model, exchange);
  exchange.broadcast(seed_);
  seed_tasks();
  if (input_.training.enable_ema)
    weight_average_.emplace(learner_.parameters(), input_.training.ema_decay);
  const Array waiting = Array::scalar(default_backend().is_queued() ? 0.0 : 1.0);
  exchange.sum(waiting);
  if (waiting.item() == 0) sprint_.emplace(learner_, weight_average(), exchange);
}

std::deque<Task> Trainer::make_tasks(const std::vector<TaskSetup>& setups, Exchange& exchange) {
  std::deque<Task> tasks;
  for (const TaskSetup& setup : setups) {
    setup.blame([&] { tasks.emplace_back(setup, learner_.objective(tasks.size()), exchange); });
  }
  return tasks;
}

void Trainer::seed_tasks() {
  course_.seed(seed_.as<std::int64_t>()[0]);
  for (std::size_t index = 0; index < tasks_.size(); ++index)
    tasks_[index].seed(course_.rng_of(index));
}

std::int64_t Trainer::weight_count() const {
  std::int64_t count = 0;
  for (const auto& [path, weight] : learner_.parameters()) count += weight.shape().count().value();
  return count;
}

void Trainer::step(std::int64_t most) try {
  if (most > 1 && sprint_ && strategy_ == &all_reduce_)
    return sprint(std::min(most, Sprint::kMostSteps));
  record(strategy_->advance(course_, learner_, steps_done()), /*is_averaged=*/false);
} catch (const Error&) {
  suspects_.check(learner_);  // With such weights, any frame would seem to be at fault.
  throw;
}

void Trainer::sprint(std::int64_t count) {
  std::vector<StepPlan> plans;
  plans.reserve(count);
  while (std::ssize(plans) < count)
    plans.push_back(all_reduce_.draw(course_, steps_done() + std::ssize(plans)));
  if (auto advance = sprint_->attempt(plans))
    return record(std::move(*advance), /*is_averaged=*/true);
  for (StepPlan& plan : plans)
    record(all_reduce_.take(std::move(plan), learner_), /*is_averaged=*/false);
  sprint_->keep_margins();
}

void Trainer::record(Strategy::Advance advance, bool is_averaged) {
  for (auto& [plan, tally] : advance.steps) {
    rate_ = plan.rate;
    last_task_ = plan.task;
    suspects_.add(std::move(plan), tally[0]);
    tasks_[last_task_].record(std::move(tally));
    if (weight_average_ && !is_averaged) weight_average_->update();
    ++steps_done_.as<std::int64_t>()[0];
  }
  is_stopping_ = advance.stop;
}

std::vector<Report> Trainer::report() try {
  std::vector<Report> reports;
  reports.reserve(tasks_.size());
  for (Task& task : tasks_) {
    reports.push_back(
        {task.take_reported_errors(), task.validate(rate_ / input_.learning_rate.start_lr)});
  }
  return reports;
} catch (const Error&) {
  suspects_.check(learner_);
  throw;
}

State Trainer::with_shared_state(State state) const {
  state["steps"] = steps_done_;
  state["seed"] = seed_;
  const auto add = [&](const std::string& prefix, const State& part) {
    for (const auto& [path, array] : part) state[prefix + path] = array;
  };
  for (std::size_t index = 0; index < tasks_.size(); ++index) {
    const Task& task = tasks_[index];
    state[prefix_of(task) + "sampler"] = course_.sampler(index).position();
    add(prefix_of(task), task.shared_state());
  }
  if (weight_average_) add("average.weights.", weight_average_->state());
  return state;
}

State Trainer::state() {
  suspects_.check(learner_);
  State state = with_shared_state(learner_.gathered_state());
  for (Task& task : tasks_) state[prefix_of(task) + kTables] = task.table_states();
  return state;
}

void Trainer::restore(State state) {
  for (Task& task : tasks_) {
    const auto tables = state.extract(prefix_of(task) + kTables);
    if (tables.empty() || tables.mapped().size() < 2) {
      throw Error("it holds a model but no training state for it; start from it with --init-model");
    }
    task.restore_tables(tables.mapped());
  }

  // People add data, drop the validation set or switch averages on and off, and carry on. What the
  // checkpoint has no use for goes, and what it lacks starts here.
  const State target = with_shared_state(learner_.state());
  const auto is_optional = [](const std::string& name) {
    return name.ends_with("sampler") || name.ends_with("average.errors") ||
           name.starts_with("average.");
  };
  std::erase_if(state, [&](const auto& saved) {
    const auto& [name, array] = saved;
    return is_optional(name) && (!target.contains(name) || target.at(name).dims() != array.dims());
  });
  for (const auto& [name, array] : target) {
    if (!is_optional(name) || state.contains(name)) continue;
    state[name] = array.clone();
    if (name.ends_with("sampler")) {
      log_warning("the number of systems has changed since the checkpoint, so the batches differ");
    }
  }
  within(
      "a restart has to train the same weights with the same optimizer; --init-model can change "
      "them",
      [&] { copy_state(state, target); });
  seed_tasks();
}

}  // namespace deepwell
