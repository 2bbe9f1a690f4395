#include "deepwell/train/all_reduce.h"

#include <algorithm>
#include <cmath>
#include <queue>

#include "deepwell/atoms/neighbors.h"
#include "deepwell/base/threads.h"
#include "deepwell/train/blame.h"

namespace deepwell {
namespace {

/// An atom's pass through the fitting network costs about as much as this many edges.
constexpr double kEdgesPerAtom = 32;

double count_edges(const Frame& frame, double cutoff) {
  thread_local NeighborSearch search;
  std::vector<Neighbor> found;
  search.prepare(frame, cutoff);
  std::size_t edges = 0;
  for (std::int32_t centre = 0; centre < frame.size(); ++centre) {
    found.clear();
    search.find(centre, found);
    edges += found.size();
  }
  return static_cast<double>(edges);
}

}  // namespace

AllReduce::AllReduce(const std::vector<TaskSetup>& tasks, const Course& course, Exchange& exchange)
    : exchange_(exchange) {
  for (std::size_t task = 0; exchange.size() > 1 && task < tasks.size(); ++task) {
    bool has_choice = false;  // With one frame for each process, there is nothing to deal.
    for (std::size_t system = 0; system < tasks[task].data.training.size(); ++system) {
      has_choice |= course.sampler(task).batch_size(system) > 1;
    }
    if (has_choice) measure_work(tasks[task]);
  }
}

void AllReduce::measure_work(const TaskSetup& task) {
  std::vector<const Frame*> frames;
  for (const System& system : task.data.training) {
    for (const Frame& frame : system.frames) frames.push_back(&frame);
  }
  const Array counts(DType::float64, {std::ssize(frames)});
  const std::span<double> edges = counts.as<double>();
  parallel_for(std::ssize(frames), [&](std::int64_t index) {
    if (exchange_.takes(index))
      edges[index] = count_edges(*frames[index], task.model.neighbor_rule().cutoff);
  });
  exchange_.sum(counts);
  for (std::size_t index = 0; index < frames.size(); ++index) {
    work_[frames[index]] =
        edges[index] + kEdgesPerAtom * static_cast<double>(frames[index]->size());
  }
}

Strategy::Advance AllReduce::advance(Course& course, Learner& learner, std::int64_t steps_done) {
  return take(draw(course, steps_done), learner);
}

StepPlan AllReduce::draw(Course& course, std::int64_t steps_done) const {
  StepPlan plan = course.draw(steps_done, exchange_.size());
  if (work_.contains(plan.batches[0][0])) {
    balance(plan.batches, [&](const Frame* frame) { return work_.at(frame); });
  }
  return plan;
}

Strategy::Advance AllReduce::take(StepPlan plan, Learner& learner) {
  Learner::Outcome outcome = learner.compute(plan);
  if (!std::isfinite(outcome.tally[0]))
    throw Error("the loss of step {} is not finite, on {}", plan.number,
                frame_at_fault(learner, plan));
  learner.update(plan);
  return {{{std::move(plan), std::move(outcome.tally)}}, outcome.stop};
}

void balance(Batches& batches, FunctionRef<double(const Frame*)> work_of) {
  std::vector<std::pair<double, const Frame*>> frames;
  double heaviest = 0;
  for (const auto& batch : batches) {
    double load = 0;
    for (const Frame* frame : batch) load += frames.emplace_back(work_of(frame), frame).first;
    heaviest = std::max(heaviest, load);
  }
  // The largest frame goes first, each to the batch that has least so far (Graham, 1969).
  std::ranges::stable_sort(frames, std::greater(), [](const auto& frame) { return frame.first; });
  using Load = std::pair<double, std::size_t>;
  std::priority_queue<Load, std::vector<Load>, std::greater<>> loads;
  for (std::size_t index = 0; index < batches.size(); ++index) loads.emplace(0, index);
  Batches dealt(batches.size());
  for (const auto& [work, frame] : frames) {
    const auto [load, index] = loads.top();
    if (load + work >= heaviest) return;
    loads.pop();
    loads.emplace(load + work, index);
    dealt[index].push_back(frame);
  }
  batches = std::move(dealt);
}

}  // namespace deepwell
