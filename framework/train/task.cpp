#include "deepwell/train/task.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "deepwell/train/blame.h"

namespace deepwell {

Task::Task(const TaskSetup& setup, Objective& objective, Exchange& exchange)
    : setup_(setup),
      objective_(objective),
      exchange_(exchange),
      tally_(loss().tally_size(), std::numeric_limits<double>::quiet_NaN()) {
  const TrainingData& data = setup.data;
  loss().check_labels(data.training);
  for (const auto* systems : {&data.training, &data.validation}) {
    for (const System& system : *systems) {
      for (const Frame& frame : system.frames) setup.model.check_inputs(frame);
    }
  }
  if (!data.validation.empty()) {
    validation_sampler_.emplace(data.validation, setup.input.training.validation_data.value().data,
                                Rng(0));
  }
  if (setup.input.training.disp_avg) error_average_.emplace(std::ssize(loss().columns()));
}

void Task::seed(const Rng& rng) {
  if (validation_sampler_) validation_sampler_->reseed(rng.fork(1));
}

void Task::record(std::vector<double> tally) {
  tally_ = std::move(tally);
  if (error_average_) error_average_->add(errors());
}

std::optional<Errors> Task::validate(double rate_ratio) {
  if (!validation_sampler_) return std::nullopt;
  const Batches batches =
      validation_sampler_->draw(setup_.input.training.validation_data->numb_btch);
  const std::int64_t total_frames = count_frames(batches);
  const Array total(DType::float64, {loss().tally_size()});
  const std::span<double> sums = total.as<double>();
  for (std::size_t index = 0; index < batches.size(); ++index) {
    if (!exchange_.takes(index)) continue;
    std::ranges::transform(sums, objective_.evaluate(batches[index], rate_ratio, total_frames),
                           sums.begin(), std::plus());
    if (std::isfinite(sums[0])) continue;
    throw Error("the validation loss is not finite, on {}",
                frame_at_fault(objective_, batches[index], rate_ratio));
  }
  exchange_.sum(total);
  return loss().errors(sums);
}

State Task::shared_state() const {
  State state;
  if (validation_sampler_) state["validation_sampler"] = validation_sampler_->position();
  if (error_average_) state["average.errors"] = error_average_->state();
  return state;
}

Array Task::table_states() {
  const auto [pieces, runs] = objective_.tables();
  return exchange_.gather(std::array{static_cast<double>(pieces), static_cast<double>(runs)})
      .converted(DType::int64);
}

void Task::restore_tables(const Array& states) {
  const auto by_rank = states.as<std::int64_t>();
  const auto own = by_rank.subspan(2 * (exchange_.rank() % (by_rank.size() / 2)));
  objective_.tables() = {std::max<std::int64_t>(1, own[0]), own[1]};
}

}  // namespace deepwell
