#include "deepwell/train/sprint.h"

#include <algorithm>
#include <cmath>

#include "deepwell/train/stop.h"

namespace deepwell {

Sprint::Sprint(Learner& learner, WeightAverage* average, Exchange& exchange)
    : learner_(learner), average_(average), exchange_(exchange) {
  const auto keep = [&](const Array& live) {
    // The copy lives on the device, so the host's memory for it is never touched.
    kept_.push_back({live, {}});
    kept_.back().copy.reset(live.dtype(), live.dims());
  };
  for (const Array& array : learner.changing()) keep(array);
  for (const auto& [name, array] : learner.state()) keep(array);
  for (const auto& [name, array] : average != nullptr ? average->state() : State()) keep(array);
  for (std::size_t task = 0; task < learner.task_count(); ++task)
    record_size_ =
        std::max(record_size_, Learner::kTally + learner.objective(task).loss().tally_size());
}

std::optional<Strategy::Advance> Sprint::attempt(const std::vector<StepPlan>& plans) {
  const Backend& backend = default_backend();
  tables_.clear();
  for (std::size_t task = 0; task < learner_.task_count(); ++task)
    tables_.push_back(learner_.objective(task).tables());
  for (const auto& [live, copy] : kept_) backend.copy(live, copy);

  // Its last number counts the requests to stop.
  const Array records(DType::float64, {std::ssize(plans) * record_size_ + 1});
  for (std::int64_t step = 0; step < std::ssize(plans); ++step) {
    learner_.queue_step(plans[step], records.view({record_size_}, step * record_size_));
    if (average_ != nullptr) average_->update();
  }
  const std::span<double> numbers = records.as<double>();
  numbers.back() = stop_requested() ? 1 : 0;
  exchange_.sum(records);

  Strategy::Advance advance{.stop = numbers.back() > 0};
  table_errors_.assign(learner_.task_count(), 0);
  bool is_sound = true;
  for (std::size_t step = 0; step < plans.size(); ++step) {
    const std::size_t task = plans[step].task;
    const auto record = numbers.subspan(step * record_size_);
    const auto tally =
        record.subspan(Learner::kTally, learner_.objective(task).loss().tally_size());
    // The ranks' errors have been added up, which is on the safe side of their maximum.
    table_errors_[task] = std::max(table_errors_[task], record[Learner::kTableError]);
    is_sound &= record[Learner::kTableError] <= 1 && std::isfinite(tally[0]) &&
                std::isfinite(record[Learner::kSquaredNorm]);
    if (!is_sound) break;
    advance.steps.push_back({plans[step], {tally.begin(), tally.end()}});
  }
  if (is_sound) {
    keep_margins();
    return advance;
  }
  for (const auto& [live, copy] : kept_) backend.copy(copy, live);
  return std::nullopt;
}

void Sprint::keep_margins() {
  for (std::size_t task = 0; task < learner_.task_count(); ++task) {
    Objective& objective = learner_.objective(task);
    // The errors belong to the tables as they were. Checked steps may have refined them since.
    const std::int64_t checked = std::exchange(objective.tables().pieces, tables_[task].pieces);
    objective.keep_table_margin(table_errors_[task]);
    objective.tables().pieces = std::max(objective.tables().pieces, checked);
  }
}

}  // namespace deepwell
