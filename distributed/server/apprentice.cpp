#include "deepwell/server/apprentice.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace deepwell::server {
namespace {

Learner make_learner(const Job& job, Exchange& group) {
  for (const Array& array : untrained_arrays(job.tasks())) group.broadcast(array);
  // A gradient that is to be pushed has to be whole, which it is in a team of one.
  const DistributedSettings& settings = job.settings();
  return {job.tasks(), group,
          Shard::of(group, settings.local_steps > 1 ? settings.optimizer_shards : 1)};
}

}  // namespace

Apprentice::Apprentice(std::unique_ptr<Job> job, Exchange& group)
    : job_(std::move(job)), group_(group), learner_(make_learner(*job_, group)) {
  if (!takes_local_steps()) return;
  start_ = allocate(layout_of(weights()));
  change_ = allocate(layout_of(pushed_arrays(learner_, 0, job_->settings())));
}

void Apprentice::check_sizes(const Welcome& welcome) const {
  std::vector<std::int64_t> sizes(learner_.task_count());
  for (std::size_t task = 0; task < sizes.size(); ++task) {
    sizes[task] = byte_count(
        layout_of(pushed_arrays(learner_, task, job_->settings()), job_->settings().narrows()));
  }
  if (sizes != welcome.push_bytes)
    throw Violation("its release of Deepwell builds the model differently");
}

std::optional<Message> Apprentice::carry_out(const Assignment& assignment) {
  if (assignment.steps.empty() || assignment.steps[0].task >= learner_.task_count())
    throw Violation("an assignment has no step of a known task");
  if (assignment.changes != 0) {
    for (const Array& array : weights()) group_.broadcast(array);
  }
  const std::size_t task = assignment.steps[0].task;
  TabulatingProgram::State& tables = learner_.objective(task).tables();
  if (assignment.table_pieces > 0) tables = {assignment.table_pieces, assignment.table_runs};
  if (takes_local_steps()) copy(weights(), start_);

  Push push{.ticket = assignment.ticket};
  for (const StepPlan& step : assignment.steps) {
    Learner::Outcome outcome = learner_.compute(step);
    if (outcome.stop) return std::nullopt;
    // A step that is not finite would spoil the moments. The server rejects the push for its tally.
    if (takes_local_steps() && std::isfinite(outcome.tally[0])) learner_.update(step);
    outcome.tally[0] *= assignment.weight;
    push.tallies.push_back(std::move(outcome.tally));
  }
  const Array pieces = group_.gather(std::array{static_cast<double>(tables.pieces)});
  push.table_pieces = static_cast<std::int64_t>(std::ranges::max(
      pieces.as<double>().first(std::min<std::size_t>(pieces.size(), assignment.ticket.count))));

  Arrays result = pushed_arrays(learner_, task, job_->settings());
  if (takes_local_steps()) {
    add(result, -1, start_, change_);
    add(change_, assignment.weight - 1, change_, change_);
    copy(start_,
         weights());  // They are again the version that the server knows this worker to have.
    result = change_;
  }
  const bool narrows = job_->settings().narrows() && group_.rank() == 0;
  return encode(push, {narrows ? narrowed(result) : std::make_shared<Arrays>(std::move(result))});
}

/// What rounding leaves out of one push is added to the next (Seide and others, 2014).
Payload Apprentice::narrowed(const Arrays& exact) {
  Arrays remainders;
  remainders.reserve(exact.size());
  for (const Array& array : exact) {
    remainders.push_back(
        remainders_.try_emplace(array.bytes().data(), array.dtype(), array.dims()).first->second);
  }
  const std::shared_ptr<Arrays> rounded = pool_.take(layout_of(exact, /*narrows=*/true));
  add(remainders, 1, exact, remainders);
  copy(remainders, *rounded);
  add(remainders, -1, *rounded, remainders);
  return rounded;
}

}  // namespace deepwell::server
