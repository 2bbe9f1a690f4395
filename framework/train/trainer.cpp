#include "deepwell/train/trainer.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>
#include <utility>

#include "deepwell/base/log.h"

namespace deepwell {
namespace {

constexpr const char* kTables = "tables";  // [rank, 2], in a saved state.

std::set<std::string> unused_by(const Tensor& loss, const std::vector<NamedVariable>& parameters) {
  std::unordered_set<const Node*> reached;
  for (const Tensor& node : topological_order({&loss, 1})) reached.insert(node.id());
  std::set<std::string> unused;
  for (const auto& [path, weight] : parameters) {
    if (!reached.contains(weight.id())) unused.insert(path);
  }
  return unused;
}

/// Its outputs are the gradients by `parameters`, and then the tally of the loss. `unused` gets the
/// paths of those that the loss does not depend on.
TabulatingProgram compile(const Model& model, const Batch& batch, const Loss& loss,
                          const std::vector<NamedVariable>& parameters, Tables tables,
                          std::set<std::string>* unused = nullptr) {
  const auto derive = [&](const Tensors& atom_outputs) {
    const Loss::Traced traced = loss(Comparison(model, batch, atom_outputs[0]));
    if (unused != nullptr) *unused = unused_by(traced.loss, parameters);
    Tensors outputs = grad(traced.loss, variables_of(parameters));
    outputs.push_back(traced.tally);
    return outputs;
  };
  return {{model.atom_outputs(batch)}, derive, tables};
}

std::int64_t count_steps(const RunSettings& run, const Sampler& sampler, int ranks) {
  if (!run.numb_epoch) return run.numb_steps.value_or(0);
  const double epoch = sampler.epoch_length(run.training_data, ranks);
  const double steps = std::ceil(*run.numb_epoch * epoch);
  if (steps > 1e18) throw Error("numb_epoch makes {:g} steps, which are too many", steps);
  log_info("{} epochs of {:.0f} steps make {:.0f} steps", *run.numb_epoch, epoch, steps);
  return static_cast<std::int64_t>(steps);
}

}  // namespace

Trainer::Trainer(Model& model, const TrainingInput& input, const TrainingData& data,
                 Exchange& exchange, Overflow overflow)
    : input_(input),
      exchange_(exchange),
      parameters_(trainable_variables(model)),
      loss_(input.loss, model.output()),
      gradient_program_(
          compile(model, batch_, loss_, parameters_, input.training.tables, &unused_)),
      builder_(model.batch_builder(batch_, overflow, loss_.fields())),
      validation_builder_(model.batch_builder(batch_, Overflow::warn_once, loss_.fields())),
      sampler_(data.training, input.training.training_data, Rng(0)),
      total_steps_(count_steps(input.training, sampler_, exchange.size())),
      schedule_(input.learning_rate, total_steps_),
      optimizer_(input.optimizer, parameters_, input.training.gradient_max_norm, unused_),
      seed_(Array::scalar(input.training.seed ? *input.training.seed : fresh_seed())),
      rate_(schedule_(0)),
      tally_(DType::float64, {loss_.tally_size()}),
      results_(optimizer_.gradients()) {
  if (parameters_.empty()) throw Error("no part of the model is trainable");
  loss_.check_labels(data.training);
  for (const auto* systems : {&data.training, &data.validation}) {
    for (const System& system : *systems) {
      for (const Frame& frame : system.frames) model.check_inputs(frame);
    }
  }
  if (!data.validation.empty()) {
    validation_sampler_.emplace(data.validation, input.training.validation_data.value().data,
                                Rng(0));
    validation_program_.emplace(compile(model, batch_, loss_, {}, input.training.tables));
  }
  results_.push_back(tally_);
  if (const double factor = schedule_.worker_factor(exchange.size()); factor != 1) {
    log_info("scale_by_worker multiplies the learning rate by {:g}", factor);
  }

  for (const auto& [path, array] : state_of(model)) exchange.broadcast(array);
  exchange.broadcast(seed_);
  seed_samplers();
  if (input.training.enable_ema) weight_average_.emplace(parameters_, input.training.ema_decay);
  if (input.training.disp_avg) error_average_.emplace(std::ssize(loss_.columns()));
}

void Trainer::seed_samplers() {
  const Rng rng(seed_.as<std::int64_t>()[0]);
  sampler_.reseed(rng.fork(0));
  if (validation_sampler_) validation_sampler_->reseed(rng.fork(1));
}

std::int64_t Trainer::deal(Sampler& sampler, std::int64_t count) {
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

Feeds& Trainer::feed(BatchBuilder& builder, FrameList frames, std::int64_t total_frames) const {
  Feeds& feeds = builder.build(frames);
  Loss::feed(feeds, rate_ / input_.learning_rate.start_lr, total_frames);
  return feeds;
}

void Trainer::step() {
  rate_ = schedule_(steps_done());
  const std::int64_t total_frames = deal(sampler_, exchange_.size());
  gradient_program_.run(feed(builder_, frames_, total_frames), results_);
  if (!std::isfinite(tally_.as<double>()[0])) {
    throw Error("the loss of step {} is not finite, on {}{}", steps_done() + 1, frames_[0]->origin,
                frames_.size() > 1
                    ? fmt::format(" or one of the {} frames with it", frames_.size() - 1)
                    : "");
  }
  for (const Array& gradients : optimizer_.flat_gradients()) exchange_.sum(gradients);
  exchange_.sum(tally_);
  optimizer_.step(rate_ * schedule_.worker_factor(exchange_.size()));
  if (weight_average_) weight_average_->update();
  if (error_average_) error_average_->add(errors());
  ++steps_done_.as<std::int64_t>()[0];
}

State Trainer::gradients() const {
  State gradients;
  for (std::size_t index = 0; index < parameters_.size(); ++index) {
    gradients[parameters_[index].path] = optimizer_.gradients()[index];
  }
  return gradients;
}

std::optional<Errors> Trainer::validate() {
  if (!validation_sampler_) return std::nullopt;
  const std::int64_t total_frames =
      deal(*validation_sampler_, input_.training.validation_data->numb_btch);
  const Array total(DType::float64, {loss_.tally_size()});
  const std::span<double> sums = total.as<double>();
  std::vector<Array> results;
  std::size_t begin = 0;
  for (const std::size_t end : batch_ends_) {
    validation_program_->state = gradient_program_.state;
    const FrameList batch = FrameList(frames_).subspan(begin, end - begin);
    validation_program_->run(feed(validation_builder_, batch, total_frames), results);
    std::ranges::transform(sums, results[0].as<double>(), sums.begin(), std::plus());
    begin = end;
  }
  exchange_.sum(total);
  return loss_.errors(sums);
}

State Trainer::shared_state() const {
  State state{{"steps", steps_done_}, {"seed", seed_}, {"sampler", sampler_.position()}};
  if (validation_sampler_) state["validation_sampler"] = validation_sampler_->position();
  for (const auto& [path, array] : optimizer_.state()) state["optimizer." + path] = array;
  if (error_average_) state["average.errors"] = error_average_->state();
  if (weight_average_) {
    for (const auto& [path, array] : weight_average_->state())
      state["average.weights." + path] = array;
  }
  return state;
}

State Trainer::state() {
  State state = shared_state();
  const Array& tables = state[kTables] = Array(DType::int64, {exchange_.size(), 2});
  const auto own = tables.as<std::int64_t>().subspan(std::size_t{2} * exchange_.rank());
  own[0] = gradient_program_.state.pieces;
  own[1] = gradient_program_.state.runs;
  exchange_.sum(tables);
  return state;
}

void Trainer::restore(State state) {
  const auto tables = state.extract(kTables);
  if (tables.empty() || tables.mapped().size() < 2) {
    throw Error("it holds a model but no training state; start from it with --init-model");
  }
  const auto by_rank = tables.mapped().as<std::int64_t>();
  const auto own = by_rank.subspan(2 * (exchange_.rank() % (by_rank.size() / 2)));
  gradient_program_.state = {std::max<std::int64_t>(1, own[0]), own[1]};

  // People add data, or drop the validation set, and carry on. The samplers then start afresh.
  const State target = shared_state();
  for (const std::string sampler : {"sampler", "validation_sampler"}) {
    if (!target.contains(sampler)) {
      state.erase(sampler);
    } else if (!state.contains(sampler) || state[sampler].dims() != target.at(sampler).dims()) {
      log_warning("the number of systems has changed since the checkpoint, so the batches differ");
      state[sampler] = target.at(sampler).clone();
    }
  }
  // They also switch averages on and off. One that the checkpoint lacks starts here.
  const auto is_average = [](const std::string& name) { return name.starts_with("average."); };
  std::erase_if(state, [&](const auto& saved) {
    const auto& [name, array] = saved;
    return is_average(name) && (!target.contains(name) || target.at(name).dims() != array.dims());
  });
  for (const auto& [name, array] : target) {
    if (is_average(name) && !state.contains(name)) state[name] = array.clone();
  }
  copy_state(state, target);
  seed_samplers();
}

}  // namespace deepwell
