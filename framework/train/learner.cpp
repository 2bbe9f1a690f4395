#include "deepwell/train/learner.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include "deepwell/graph/ops.h"
#include "deepwell/train/blame.h"
#include "deepwell/train/stop.h"

namespace deepwell {

Learner::Learner(const std::vector<TaskSetup>& tasks, Exchange& exchange, Shard shard)
    : exchange_(exchange), shard_(shard), clips_(tasks.at(0).input.training.gradient_max_norm > 0) {
  for (const TaskSetup& task : tasks) task.blame([&] { objectives_.emplace_back(task); });
  form_groups(tasks);
  equip_groups(tasks[0].input);
  plan_hook_updates(tasks);
  if (clips_) plan_norms();
}

void Learner::form_groups(const std::vector<TaskSetup>& tasks) {
  std::vector<NamedVariable> parameters;
  std::unordered_map<const Node*, std::vector<bool>> users;
  for (std::size_t index = 0; index < tasks.size(); ++index) {
    for (const auto& [path, weight] : objectives_[index].parameters()) {
      const auto [entry, is_new] = users.try_emplace(weight.id(), tasks.size(), false);
      if (is_new) parameters.push_back({tasks[index].prefix(tasks.size()) + path, weight});
      entry->second[index] = !objectives_[index].unused().contains(path);
    }
  }
  for (const NamedVariable& parameter : parameters) {
    // A lone task keeps its unused parameters with the others, so that a checkpoint can continue
    // with another loss.
    const std::vector<bool>& used_by = users.at(parameter.variable.id());
    const std::vector<bool> trainers = tasks.size() == 1 ? std::vector{true} : used_by;
    const auto found = std::ranges::find(groups_, trainers, &Group::tasks);
    Group& group = found == groups_.end() ? groups_.emplace_back() : *found;
    group.tasks = trainers;
    group.parameters.push_back(parameter);
    if (used_by != trainers) group.unused.insert(parameter.path);
  }
}

/// Gives each its optimizer and its reduction, and points the objectives at their gradients.
void Learner::equip_groups(const TrainingInput& input) {
  std::unordered_map<const Node*, Place> place_of;
  for (std::size_t index = 0; index < groups_.size(); ++index) {
    Group& group = groups_[index];
    const Optimizer& optimizer = group.optimizer.emplace(
        input.optimizer, group.parameters, input.training.gradient_max_norm, group.unused, shard_);
    std::vector<Array> weights;
    for (const auto& [path, weight] : group.parameters) {
      place_of[weight.id()] = {index, weights.size()};
      weights.push_back(changing_.emplace_back(stored_array(weight)));
    }
    group.buckets = form_buckets(optimizer.portions(), weights, optimizer.flat_gradients());
    group.reduction = exchange_.plan_reduction(group.buckets.pieces, shard_.count);
  }
  for (Objective& objective : objectives_) {
    std::vector<Place>& places = places_.emplace_back();
    std::vector<Array> gradients;
    for (const auto& [path, weight] : objective.parameters()) {
      const Place& place = places.emplace_back(place_of.at(weight.id()));
      gradients.push_back(groups_[place.group].optimizer->gradients()[place.parameter]);
    }
    objective.direct_gradients(std::move(gradients));
  }
}

void Learner::plan_hook_updates(const std::vector<TaskSetup>& tasks) {
  std::vector<Update> updates;
  std::unordered_set<const Node*> updated;
  for (const TaskSetup& task : tasks) {
    for (const Update& update : hook_updates(task.model)) {
      if (!updated.insert(update.variable.id()).second) continue;
      updates.push_back(update);
      changing_.push_back(stored_array(update.variable));
    }
  }
  if (!updates.empty()) hook_updates_.emplace(Tensors{}, updates);
}

void Learner::plan_norms() {
  for (std::size_t task = 0; task < task_count(); ++task) {
    Tensor total = constant(Array::scalar(0.0));
    if (is_in_first_team())
      for_each_group(
          task, [&](Group& group) { total = total + variable(group.optimizer->squared_norm()); });
    norms_.emplace_back(Tensors{}, std::vector<Update>{{variable(squared_norm_), total}});
  }
}

void Learner::for_each_group(std::size_t task, FunctionRef<void(Group&)> action) {
  for (Group& group : groups_) {
    if (group.tasks[task]) action(group);
  }
}

void Learner::offer(const Place& place) {
  Group& group = groups_[place.group];
  for (const std::size_t piece : group.buckets.pieces_of[place.parameter]) {
    if (--group.missing[piece] == 0) group.reduction->offer(piece);
  }
}

void Learner::sum_gradients(const StepPlan& plan, FunctionRef<void(const Progress&)> make) {
  Objective& objective = objectives_.at(plan.task);
  const bool has_batch = exchange_.rank() < std::ssize(plan.batches);
  objective.prepare(has_batch ? plan.batches[exchange_.rank()] : FrameList(), plan.rate_ratio,
                    plan.total_frames);

  for_each_group(plan.task, [](Group& group) {
    group.missing.clear();
    for (const Piece& piece : group.buckets.pieces) group.missing.push_back(piece.weights.size());
    group.reduction->begin();
  });
  const std::vector<Place>& places = places_[plan.task];
  const auto send_on = [&](std::span<const std::size_t> finished) {
    for (const std::size_t index : finished) {
      if (index < places.size() && groups_[places[index].group].tasks[plan.task])
        offer(places[index]);
    }
    for_each_group(plan.task, [](Group& group) { group.reduction->poll(); });
  };
  make(std::cref(send_on));
  for_each_group(plan.task, [](Group& group) { group.reduction->finish(); });
}

Learner::Outcome Learner::compute(const StepPlan& plan) {
  std::span<const double> own;
  sum_gradients(plan, [&](const Progress& progress) {
    own = objectives_[plan.task].compute_gradients(progress);
  });
  const Array message(DType::float64, {std::ssize(own) + 1});
  const std::span<double> sums = message.as<double>();
  std::ranges::copy(own, sums.begin());
  sums.back() = stop_requested() ? 1 : 0;
  exchange_.sum(message);
  return {{sums.begin(), sums.end() - 1}, sums.back() > 0};
}

void Learner::queue_step(const StepPlan& plan, const Array& record) {
  sum_gradients(plan, [&](const Progress& progress) {
    objectives_[plan.task].queue_gradients(progress, record.view({}, kTableError),
                                           record.view({record.size() - kTally}, kTally));
  });
  measure_gradients(plan.task);
  if (clips_) default_backend().copy(squared_norm_, record.view({}, kSquaredNorm));
  move_weights(plan);
}

void Learner::measure_gradients(std::size_t task) {
  if (!clips_) return;
  if (is_in_first_team()) for_each_group(task, [](Group& group) { group.optimizer->measure(); });
  norms_[task].run();
  exchange_.queue_sum(squared_norm_);
}

void Learner::update(const StepPlan& plan) {
  measure_gradients(plan.task);
  if (!std::isfinite(squared_norm_.item()))
    throw Error("the gradient of step {} is not finite, on {}", plan.number, list_frames(plan));
  move_weights(plan);
}

void Learner::move_weights(const StepPlan& plan) {
  for_each_group(plan.task, [&](Group& group) {
    group.optimizer->step(plan.rate * plan.rate_factor, squared_norm_);
  });
  for_each_group(plan.task, [](Group& group) { group.reduction->spread_weights(); });
  advance_hooks();
}

void Learner::advance_hooks() {
  if (hook_updates_) hook_updates_->run();
}

std::vector<Array> Learner::gradients(std::size_t task) const {
  std::vector<Array> flat;
  for (const Group& group : groups_) {
    if (group.tasks[task])
      std::ranges::copy(group.optimizer->flat_gradients(), std::back_inserter(flat));
  }
  return flat;
}

std::vector<NamedVariable> Learner::parameters() const {
  std::vector<NamedVariable> all;
  for (const Group& group : groups_) std::ranges::copy(group.parameters, std::back_inserter(all));
  return all;
}

std::string Learner::prefix_of(std::size_t group) const {
  return task_count() == 1 ? "optimizer." : fmt::format("optimizer.{}.", group);
}

State Learner::state() const {
  State state;
  for (std::size_t index = 0; index < groups_.size(); ++index) {
    for (const auto& [name, array] : groups_[index].optimizer->state())
      state[prefix_of(index) + name] = array;
  }
  return state;
}

State Learner::gathered_state() {
  State gathered = state();
  if (shard_.count == 1) return gathered;
  for (std::size_t index = 0; index < groups_.size(); ++index) {
    for (const auto& [name, own] : groups_[index].optimizer->owned_state()) {
      Array& array = gathered.at(prefix_of(index) + name);
      const Array whole(array.dtype(), array.dims());
      if (is_in_first_team()) own.of(whole).assign(own.of(array));
      exchange_.sum(whole);
      array = whole;
    }
  }
  return gathered;
}

}  // namespace deepwell
