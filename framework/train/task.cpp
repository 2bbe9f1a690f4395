#include "deepwell/train/task.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_set>
#include <utility>

namespace deepwell {
namespace {

std::set<std::string> unused_by(const Tensor& loss, const std::vector<NamedVariable>& parameters) {
  std::unordered_set<const Node*> reached;
  for (const Tensor& node : topological_order({&loss, 1})) reached.insert(node.id());
  std::set<std::string> unused;
  for (const auto& [path, weight] : parameters) {
    if (!reached.contains(weight.id())) unused.insert(path);
  }
  return unused;
}

Feeds& feed(BatchBuilder& builder, FrameList frames, double rate_ratio, std::int64_t total_frames) {
  Feeds& feeds = builder.build(frames);
  Loss::feed(feeds, rate_ratio, total_frames);
  return feeds;
}

}  // namespace

Task::Task(const TaskSetup& setup, Exchange& exchange)
    : setup_(setup),
      exchange_(exchange),
      parameters_(trainable_variables(setup.model)),
      loss_(setup.input.loss, setup.model.output()),
      gradient_program_(compile(parameters_)),
      builder_(setup.model.batch_builder(batch_, setup.overflow, loss_.fields())),
      validation_builder_(setup.model.batch_builder(batch_, Overflow::warn_once, loss_.fields())),
      sampler_(setup.data.training, setup.input.training.training_data, Rng(0)),
      tally_({loss_.tally_size()},
             std::vector(loss_.tally_size(), std::numeric_limits<double>::quiet_NaN())) {
  const TrainingData& data = setup.data;
  if (parameters_.empty()) throw Error("no part of the model is trainable");
  loss_.check_labels(data.training);
  for (const auto* systems : {&data.training, &data.validation}) {
    for (const System& system : *systems) {
      for (const Frame& frame : system.frames) setup.model.check_inputs(frame);
    }
  }
  if (!data.validation.empty()) {
    validation_sampler_.emplace(data.validation, setup.input.training.validation_data.value().data,
                                Rng(0));
    validation_program_.emplace(compile({}));
  }
  if (setup.input.training.disp_avg) error_average_.emplace(std::ssize(loss_.columns()));
}

/// Its outputs are the gradients by `parameters`, and then the tally of the loss.
TabulatingProgram Task::compile(const std::vector<NamedVariable>& parameters) {
  const auto derive = [&](const Tensors& atom_outputs) {
    const Loss::Traced traced = loss_(Comparison(setup_.model, batch_, atom_outputs[0]));
    unused_ = unused_by(traced.loss, parameters_);
    Tensors outputs = grad(traced.loss, variables_of(parameters));
    outputs.push_back(traced.tally);
    return outputs;
  };
  return {{setup_.model.atom_outputs(batch_)}, derive, setup_.input.training.tables};
}

void Task::seed(const Rng& rng) {
  sampler_.reseed(rng.fork(0));
  if (validation_sampler_) validation_sampler_->reseed(rng.fork(1));
}

void Task::direct_gradients(std::vector<Array> gradients) {
  results_ = std::move(gradients);
  results_.push_back(tally_);
}

std::int64_t Task::deal(Sampler& sampler, std::int64_t count) {
  // Every process draws all batches from the same stream. They then need no message to get
  // different frames, or to know how many there are in all.
  frames_.clear();
  batch_ends_.clear();
  std::int64_t total = 0;
  for (std::int64_t batch = 0; batch < count; ++batch) {
    const std::int64_t before = std::ssize(frames_);
    sampler.draw(frames_);
    total += std::ssize(frames_) - before;
    if (batch % exchange_.size() == exchange_.rank()) {
      batch_ends_.push_back(frames_.size());
    } else {
      frames_.resize(before);
    }
  }
  return total;
}

void Task::compute_gradients(double rate_ratio, std::int64_t step) {
  const std::int64_t total_frames = deal(sampler_, exchange_.size());
  gradient_program_.run(feed(builder_, frames_, rate_ratio, total_frames), results_);
  if (!std::isfinite(tally_.as<double>()[0])) {
    throw Error("the loss of step {} is not finite, on {}{}", step, frames_[0]->origin,
                frames_.size() > 1
                    ? fmt::format(" or one of the {} frames with it", frames_.size() - 1)
                    : "");
  }
  exchange_.sum(tally_);
  if (error_average_) error_average_->add(errors());
}

State Task::gradients() const {
  State gradients;
  for (std::size_t index = 0; index < parameters_.size(); ++index) {
    gradients[parameters_[index].path] = results_[index];
  }
  return gradients;
}

std::optional<Errors> Task::validate(double rate_ratio) {
  if (!validation_sampler_) return std::nullopt;
  const std::int64_t total_frames =
      deal(*validation_sampler_, setup_.input.training.validation_data->numb_btch);
  const Array total(DType::float64, {loss_.tally_size()});
  const std::span<double> sums = total.as<double>();
  std::vector<Array> results;
  std::size_t begin = 0;
  for (const std::size_t end : batch_ends_) {
    validation_program_->state = gradient_program_.state;
    const FrameList batch = FrameList(frames_).subspan(begin, end - begin);
    validation_program_->run(feed(validation_builder_, batch, rate_ratio, total_frames), results);
    std::ranges::transform(sums, results[0].as<double>(), sums.begin(), std::plus());
    begin = end;
  }
  exchange_.sum(total);
  return loss_.errors(sums);
}

State Task::shared_state() const {
  State state{{"sampler", sampler_.position()}};
  if (validation_sampler_) state["validation_sampler"] = validation_sampler_->position();
  if (error_average_) state["average.errors"] = error_average_->state();
  return state;
}

Array Task::table_states() {
  Array states(DType::int64, {exchange_.size(), 2});
  const auto own = states.as<std::int64_t>().subspan(std::size_t{2} * exchange_.rank());
  own[0] = gradient_program_.state.pieces;
  own[1] = gradient_program_.state.runs;
  exchange_.sum(states);
  return states;
}

void Task::restore_tables(const Array& states) {
  const auto by_rank = states.as<std::int64_t>();
  const auto own = by_rank.subspan(2 * (exchange_.rank() % (by_rank.size() / 2)));
  gradient_program_.state = {std::max<std::int64_t>(1, own[0]), own[1]};
}

}  // namespace deepwell
