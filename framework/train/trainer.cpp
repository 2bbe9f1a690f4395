#include "deepwell/train/trainer.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "deepwell/base/log.h"

namespace deepwell {
namespace {

constexpr const char* kTables = "tables";

std::deque<Task> make_tasks(const std::vector<TaskSetup>& setups, Exchange& exchange) {
  std::deque<Task> tasks;
  for (const TaskSetup& setup : setups) {
    if (setup.name.empty()) {
      tasks.emplace_back(setup, exchange);
    } else {
      within(setup.name, [&] { tasks.emplace_back(setup, exchange); });
    }
  }
  return tasks;
}

}  // namespace

Trainer::Trainer(const std::vector<TaskSetup>& tasks, Exchange& exchange)
    : input_(tasks.at(0).input),
      exchange_(exchange),
      tasks_(make_tasks(tasks, exchange)),
      total_steps_(plan_run()),
      schedule_(input_.learning_rate, total_steps_),
      seed_(Array::scalar(input_.training.seed ? *input_.training.seed : fresh_seed())),
      rate_(schedule_(0)) {
  if (const double factor = schedule_.worker_factor(exchange.size()); factor != 1) {
    log_info("scale_by_worker multiplies the learning rate by {:g}", factor);
  }
  form_groups();

  std::vector<Update> updates;
  std::unordered_set<const Node*> updated;
  for (const TaskSetup& task : tasks) {
    for (const auto& [path, array] : state_of(task.model)) exchange.broadcast(array);
    for (const Update& update : hook_updates(task.model)) {
      if (updated.insert(update.variable.id()).second) updates.push_back(update);
    }
  }
  if (!updates.empty()) hook_updates_.emplace(Tensors{}, updates);
  exchange.broadcast(seed_);
  seed_tasks();

  if (!input_.training.enable_ema) return;
  std::vector<NamedVariable> all;
  for (const Group& group : groups_) std::ranges::copy(group.parameters, std::back_inserter(all));
  weight_average_.emplace(all, input_.training.ema_decay);
}

/// Sets the tasks' probabilities, and returns the number of steps.
std::int64_t Trainer::plan_run() {
  for (const Task& task : tasks_) {
    const RunSettings& run = task.setup().input.training;
    cumulative_.push_back(task.setup().weight);
    if (!run.numb_epoch) continue;
    const double epoch = task.sampler().epoch_length(run.training_data, exchange_.size());
    cumulative_.back() = *run.numb_epoch * epoch;
    log_info("{} epochs of {:.0f} steps make {:.0f} steps", *run.numb_epoch, epoch,
             std::ceil(cumulative_.back()));
  }
  std::partial_sum(cumulative_.begin(), cumulative_.end(), cumulative_.begin());
  const double total = cumulative_.back();
  if (total <= 0) throw Error("no task has a probability above 0");
  for (double& sum : cumulative_) sum /= total;

  if (!input_.training.numb_epoch) return input_.training.numb_steps.value_or(0);
  if (total > 1e18) throw Error("numb_epoch makes {:g} steps, which are too many", total);
  return static_cast<std::int64_t>(std::ceil(total));
}

void Trainer::form_groups() {
  std::vector<NamedVariable> parameters;
  std::unordered_map<const Node*, std::vector<bool>> users;
  for (std::size_t index = 0; index < tasks_.size(); ++index) {
    for (const auto& [path, weight] : tasks_[index].parameters()) {
      const auto [entry, is_new] = users.try_emplace(weight.id(), tasks_.size(), false);
      if (is_new) parameters.push_back({prefix_of(tasks_[index]) + path, weight});
      entry->second[index] = !tasks_[index].unused().contains(path);
    }
  }
  for (const NamedVariable& parameter : parameters) {
    // A lone task keeps its unused parameters with the others, so that a checkpoint can continue
    // with another loss.
    const std::vector<bool>& used_by = users.at(parameter.variable.id());
    const std::vector<bool> tasks = tasks_.size() == 1 ? std::vector{true} : used_by;
    auto group = std::ranges::find(groups_, tasks, &Group::tasks);
    if (group == groups_.end()) group = groups_.insert(group, {tasks});
    group->parameters.push_back(parameter);
    if (used_by != tasks) group->unused.insert(parameter.path);
  }

  std::unordered_map<const Node*, Array> gradient_of;
  for (Group& group : groups_) {
    const Optimizer& optimizer = group.optimizer.emplace(
        input_.optimizer, group.parameters, input_.training.gradient_max_norm, group.unused);
    for (std::size_t index = 0; index < group.parameters.size(); ++index) {
      gradient_of[group.parameters[index].variable.id()] = optimizer.gradients()[index];
    }
  }
  for (Task& task : tasks_) {
    std::vector<Array> gradients;
    gradients.reserve(task.parameters().size());
    for (const auto& [path, weight] : task.parameters())
      gradients.push_back(gradient_of.at(weight.id()));
    task.direct_gradients(std::move(gradients));
  }
}

std::string Trainer::prefix_of(const Task& task) const {
  return tasks_.size() == 1 ? "" : fmt::format("tasks.{}.", task.setup().name);
}

void Trainer::seed_tasks() {
  const Rng rng(seed_.as<std::int64_t>()[0]);
  for (std::size_t index = 0; index < tasks_.size(); ++index) {
    tasks_[index].seed(index == 0 ? rng : rng.fork(2 + index));
  }
}

std::int64_t Trainer::weight_count() const {
  std::int64_t count = 0;
  for (const Group& group : groups_) {
    for (const auto& [path, weight] : group.parameters) count += weight.shape().count().value();
  }
  return count;
}

void Trainer::step() {
  rate_ = schedule_(steps_done());
  const double point = Rng(seed_.as<std::int64_t>()[0]).fork(2).fork(steps_done()).uniform();
  last_task_ = std::ranges::upper_bound(cumulative_, point) - cumulative_.begin();
  tasks_[last_task_].compute_gradients(rate_ / input_.learning_rate.start_lr, steps_done() + 1);

  const auto for_each_optimizer = [&](FunctionRef<void(Optimizer&)> action) {
    for (Group& group : groups_) {
      if (group.tasks[last_task_] && group.optimizer) action(*group.optimizer);
    }
  };
  double norm = 0;
  for_each_optimizer([&](Optimizer& optimizer) {
    for (const Array& gradients : optimizer.flat_gradients()) exchange_.sum(gradients);
    norm = std::hypot(norm, optimizer.norm_for_clipping());
  });
  if (!std::isfinite(norm)) throw Error("the gradient of step {} is not finite", steps_done() + 1);
  for_each_optimizer([&](Optimizer& optimizer) {
    optimizer.step(rate_ * schedule_.worker_factor(exchange_.size()), norm);
  });
  if (hook_updates_) hook_updates_->run();
  if (weight_average_) weight_average_->update();
  ++steps_done_.as<std::int64_t>()[0];
}

std::vector<Report> Trainer::report() {
  std::vector<Report> reports;
  reports.reserve(tasks_.size());
  for (Task& task : tasks_) {
    reports.push_back(
        {task.take_reported_errors(), task.validate(rate_ / input_.learning_rate.start_lr)});
  }
  return reports;
}

State Trainer::shared_state() const {
  State state{{"steps", steps_done_}, {"seed", seed_}};
  const auto add = [&](const std::string& prefix, const State& part) {
    for (const auto& [path, array] : part) state[prefix + path] = array;
  };
  for (const Task& task : tasks_) add(prefix_of(task), task.shared_state());
  for (std::size_t index = 0; index < groups_.size(); ++index) {
    add(tasks_.size() == 1 ? "optimizer." : fmt::format("optimizer.{}.", index),
        groups_[index].optimizer.value().state());
  }
  if (weight_average_) add("average.weights.", weight_average_->state());
  return state;
}

State Trainer::state() {
  State state = shared_state();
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
  const State target = shared_state();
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
