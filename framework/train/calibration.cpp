#include "deepwell/train/calibration.h"

#include <algorithm>

#include "deepwell/potential/evaluator.h"
#include "deepwell/train/offsets.h"
#include "deepwell/train/sampler.h"

namespace deepwell {
namespace {

/// The atoms in a batch of the survey. It is not the training's batch, so that the statistics are
/// the same however a batch is split over ranks.
constexpr std::int64_t kSurveyAtoms = 512;

/// Frames spread evenly over each system, so that the statistics need no seed either.
std::vector<const Frame*> sample_frames(std::span<const System> systems, std::int64_t batches) {
  std::vector<const Frame*> sample;
  for (const System& system : systems) {
    const std::int64_t total = std::ssize(system.frames);
    const std::int64_t count =
        std::min(total, std::min(batches, total) * frames_for_atoms(system, kSurveyAtoms));
    for (std::int64_t taken = 0; taken < count; ++taken)
      sample.push_back(&system.frames[taken * total / count]);
  }
  return sample;
}

std::vector<Array> add_up(const Tensors& tensors, FrameList frames, BatchBuilder& builder,
                          Exchange& exchange) {
  Tensors widened;
  std::vector<Array> totals;
  for (const Tensor& tensor : tensors) {
    widened.push_back(cast(tensor, DType::float64));
    totals.emplace_back(DType::float64, tensor.shape().dims());
  }
  Program program(widened);
  std::size_t number = 0;
  for (const FrameList batch : in_batches(frames, kSurveyAtoms)) {
    if (!exchange.takes(number++)) continue;
    const std::vector<Array> values = program.run(builder.build(batch));
    for (std::size_t index = 0; index < totals.size(); ++index) {
      const auto total = totals[index].as<double>();
      std::ranges::transform(total, values[index].as<double>(), total.begin(), std::plus());
    }
  }
  for (const Array& total : totals) exchange.sum(total);
  return totals;
}

}  // namespace

void broadcast_model(Model& model, Exchange& exchange) {
  for (const auto& [path, array] : state_of(model)) exchange.broadcast(array);
}

void measure_statistics(Model& model, std::span<const std::span<const System>> data,
                        Overflow overflow, Exchange& exchange) {
  broadcast_model(model, exchange);
  std::vector<const Frame*> sample;
  for (const std::span<const System> systems : data) {
    std::ranges::copy(sample_frames(systems, model.settings().data_stat_nbatch),
                      std::back_inserter(sample));
  }
  const Batch batch;
  model.calibrate({batch, {}}, [&](const Tensors& tensors) {
    BatchBuilder builder = model.batch_builder(batch, overflow);
    return add_up(tensors, sample, builder, exchange);
  });
}

void calibrate(Model& model, std::span<const System> systems, Overflow overflow,
               Exchange& exchange) {
  for (const System& system : systems) {
    for (const Frame& frame : system.frames) model.check_inputs(frame);
  }
  measure_statistics(model, {&systems, 1}, overflow, exchange);
  fit_offsets(model, systems);
}

void refit_offsets(Model& model, std::span<const System> systems, std::int64_t batches,
                   Exchange& exchange) {
  broadcast_model(model, exchange);
  impose_fixed_offsets(model);
  System residuals;
  std::vector<Frame> own;
  for (const Frame* frame : sample_frames(systems, batches)) {
    if (exchange.takes(residuals.frames.size())) own.push_back(*frame);
    residuals.frames.push_back(*frame);
  }
  const std::vector<Prediction> predictions = Evaluator(model)(own);

  // The predictions of all labels, end to end. Each process fills in those of its own frames.
  std::vector<double> values;
  for (std::size_t index = 0; index < residuals.frames.size(); ++index) {
    for (const auto& [name, label] : residuals.frames[index].fields) {
      values.resize(values.size() + label.size());
      if (!exchange.takes(index)) continue;
      const auto& fields = predictions[index / exchange.size()].fields;
      const auto predicted = fields.find(name);
      if (predicted == fields.end() || predicted->second.size() != label.size()) continue;
      std::ranges::copy_backward(predicted->second, values.end());
    }
  }
  const Array all({std::ssize(values)}, values);
  exchange.sum(all);
  const double* next = all.as<double>().data();
  for (Frame& frame : residuals.frames) {
    for (auto& [name, label] : frame.fields) {
      for (double& value : label) value -= *next++;
    }
  }
  shift_offsets(model, {&residuals, 1});
}

}  // namespace deepwell
