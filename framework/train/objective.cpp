#include "deepwell/train/objective.h"

#include <algorithm>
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

Objective::Objective(const TaskSetup& setup)
    : model_(setup.model),
      use_of_tables_(setup.input.training.tables),
      parameters_(trainable_variables(setup.model)),
      loss_(setup.input.loss, setup.model.output()),
      gradient_program_(compile(parameters_)),
      builder_(setup.model.batch_builder(batch_, setup.overflow, loss_.fields())),
      evaluation_builder_(setup.model.batch_builder(batch_, Overflow::warn_once, loss_.fields())) {
  if (parameters_.empty() && setup.input.training.numb_steps != 0)
    throw Error("no part of the model is trainable");
  builder_.search_on(default_backend());
  evaluation_builder_.search_on(default_backend());
}

/// Its outputs are the gradients by `parameters`, and then the tally of the loss.
TabulatingProgram Objective::compile(const std::vector<NamedVariable>& parameters) {
  const auto derive = [&](const Tensors& atom_outputs) {
    const Loss::Traced traced = loss_(Comparison(model_, batch_, atom_outputs[0]));
    unused_ = unused_by(traced.loss, parameters_);
    Tensors outputs = grad(traced.loss, variables_of(parameters));
    outputs.push_back(traced.tally);
    return outputs;
  };
  return {{model_.atom_outputs(batch_)}, derive, use_of_tables_};
}

void Objective::direct_gradients(std::vector<Array> gradients) {
  results_ = std::move(gradients);
  results_.emplace_back(DType::float64, Dims{loss_.tally_size()});
}

State Objective::gradients() const {
  State gradients;
  for (std::size_t index = 0; index < parameters_.size(); ++index) {
    gradients[parameters_[index].path] = results_[index];
  }
  return gradients;
}

void Objective::prepare(FrameList frames, double rate_ratio, std::int64_t total_frames) {
  prepared_ = frames.empty() ? nullptr : &feed(builder_, frames, rate_ratio, total_frames);
}

std::span<const double> Objective::compute_gradients(const Progress& progress) {
  if (prepared_ != nullptr) {
    gradient_program_.run(*prepared_, results_, progress);
  } else {
    for (const Array& result : results_) std::ranges::fill(result.bytes(), std::byte{0});
    report_all(progress);
  }
  return results_.back().as<double>();
}

void Objective::queue_gradients(const Progress& progress, const Array& table_error,
                                const Array& tally) {
  if (prepared_ == nullptr) {
    compute_gradients(progress);
  } else {
    default_backend().copy(gradient_program_.run_unchecked(*prepared_, results_), table_error);
    report_all(progress);
  }
  default_backend().copy(results_.back(), tally.view(results_.back().dims()));
}

void Objective::report_all(const Progress& progress) const {
  for (std::size_t index = 0; index < results_.size(); ++index) progress({&index, 1});
}

std::span<const double> Objective::evaluate(FrameList frames, double rate_ratio,
                                            std::int64_t total_frames) {
  if (!tally_program_) tally_program_.emplace(compile({}));
  tally_program_->state = gradient_program_.state;
  tally_program_->run(feed(evaluation_builder_, frames, rate_ratio, total_frames), evaluated_);
  return evaluated_[0].as<double>();
}

}  // namespace deepwell
