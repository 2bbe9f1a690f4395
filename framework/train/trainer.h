#pragma once

#include <optional>
#include <span>

#include "deepwell/runtime/tabulating_program.h"
#include "deepwell/train/averages.h"
#include "deepwell/train/exchange.h"
#include "deepwell/train/input.h"

namespace deepwell {

struct TrainingData {
  std::vector<System> training;
  std::vector<System> validation;
};

/// Takes training steps. With several processes, each computes the gradient of its own batch, and
/// all apply the gradient of the joined batch, so their models stay the same, bit for bit.
class Trainer {
 public:
  /// All processes take the model and the seed of rank 0. The arguments must outlive the trainer.
  /// `overflow` is for training batches: validation truncates, as any evaluation does.
  Trainer(Model& model, const TrainingInput& input, const TrainingData& data, Exchange& exchange,
          Overflow overflow = Overflow::warn_once);

  /// Throws, having changed no weight, if the loss or the norm of a clipped gradient is not finite.
  void step();

  /// The length of the run, from numb_steps or numb_epoch.
  std::int64_t total_steps() const { return total_steps_; }
  std::int64_t steps_done() const { return steps_done_.as<std::int64_t>()[0]; }
  /// Of the last step: its learning rate, and its errors and gradients before clipping and update.
  double learning_rate() const { return rate_; }
  Errors errors() const { return loss_.errors(tally_.as<double>()); }
  State gradients() const;
  bool used_tables() const { return gradient_program_.used_tables(); }

  /// What the learning curve shows: errors(), or with disp_avg their mean since the last call.
  Errors take_reported_errors() { return error_average_ ? error_average_->take() : errors(); }
  /// Null without enable_ema.
  WeightAverage* weight_average() { return weight_average_ ? &*weight_average_ : nullptr; }

  /// The errors on the next validation batches, if there is validation data.
  std::optional<Errors> validate();

  const Loss& loss() const { return loss_; }
  const Sampler& sampler() const { return sampler_; }

  /// With the model, all that an exact restart needs. Every process must call these.
  State state();
  void restore(State state);

 private:
  /// Draws `count` batches and keeps this process's share of them. Returns the frames in all.
  std::int64_t deal(Sampler& sampler, std::int64_t count);
  Feeds& feed(BatchBuilder& builder, FrameList frames, std::int64_t total_frames) const;
  State shared_state() const;
  void seed_samplers();

  const TrainingInput& input_;
  Exchange& exchange_;
  std::vector<NamedVariable> parameters_;
  Loss loss_;
  std::set<std::string> unused_;  // The parameters that the loss does not depend on.
  Batch batch_;
  TabulatingProgram gradient_program_;
  BatchBuilder builder_, validation_builder_;
  std::optional<TabulatingProgram> validation_program_;
  Sampler sampler_;
  std::optional<Sampler> validation_sampler_;
  std::int64_t total_steps_;
  LearningRate schedule_;
  Optimizer optimizer_;
  std::optional<WeightAverage> weight_average_;
  std::optional<ErrorAverage> error_average_;

  Array seed_;
  Array steps_done_ = Array::scalar(std::int64_t{0});
  double rate_;
  Array tally_;
  std::vector<Array> results_;  // The optimizer's gradients, and the tally.
  std::vector<const Frame*> frames_;
  std::vector<std::size_t> batch_ends_;
};

}  // namespace deepwell
