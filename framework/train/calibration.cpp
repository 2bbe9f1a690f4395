#include "deepwell/train/calibration.h"

#include <Eigen/Core>
#include <algorithm>
#include <map>

#include "deepwell/potential/evaluator.h"
#include "deepwell/train/offsets.h"
#include "deepwell/train/sampler.h"

namespace deepwell {
namespace {

/// The atoms in a batch of the survey. It is not the training's batch, so that the statistics are
/// the same however a batch is split over ranks.
constexpr std::int64_t kSurveyAtoms = 512;

/// The atoms of the frames whose predictions are held at once.
constexpr std::int64_t kRefitAtoms = 16384;

/// The directions among the counts of elements that no formula so far has gone in.
class OpenDirections {
 public:
  explicit OpenDirections(Eigen::Index types)
      : projector_(Eigen::MatrixXd::Identity(types, types)) {}

  /// Whether the frame's formula is no combination of the earlier ones.
  bool close(const Frame& frame) {
    std::map<std::int32_t, double> counts;
    for (const std::int32_t type : frame.types) {
      if (type < 0 || type >= projector_.rows()) return true;  // The batch reports it.
      ++counts[type];
    }
    double whole = 0;  // Squared lengths.
    double open = 0;
    for (const auto& [type, count] : counts) {
      whole += count * count;
      for (const auto& [other, its_count] : counts)
        open += count * its_count * projector_(type, other);
    }
    if (open <= 1e-10 * whole) return false;
    Eigen::VectorXd direction = Eigen::VectorXd::Zero(projector_.rows());
    for (const auto& [type, count] : counts) direction += count * projector_.col(type);
    direction.normalize();
    projector_ -= direction * direction.transpose();
    return true;
  }

 private:
  Eigen::MatrixXd projector_;  // [type, type]
};

/// Of the frames that are of use, some spread evenly over each system, so that the statistics need
/// no seed either. Those can miss an element, or show it only in one ratio to another, which leaves
/// its statistics or its offset unknown. So frames with such formulas are added.
std::vector<const Frame*> sample_frames(const Model& model, std::span<const System> systems,
                                        std::int64_t batches,
                                        FunctionRef<bool(const Frame&)> is_of_use) {
  std::vector<const Frame*> all;
  std::vector<const Frame*> sample;
  for (const System& system : systems) {
    const std::int64_t first = std::ssize(all);
    for (const Frame& frame : system.frames) {
      if (is_of_use(frame)) all.push_back(&frame);
    }
    const std::int64_t total = std::ssize(all) - first;
    const std::int64_t count =
        std::min(total, std::min(batches, total) * frames_for_atoms(system, kSurveyAtoms));
    for (std::int64_t taken = 0; taken < count; ++taken)
      sample.push_back(all[first + taken * total / count]);
  }
  OpenDirections directions(model.type_count());
  for (const Frame* frame : sample) directions.close(*frame);
  std::ranges::copy_if(all, std::back_inserter(sample),
                       [&](const Frame* frame) { return directions.close(*frame); });
  return sample;
}

/// The frame's types, and the labels that offsets are fitted to.
Frame labels_alone(const Frame& frame, const Output& output) {
  Frame bare{.types = frame.types, .origin = frame.origin};
  for (const Field* label : {&output.total, &output.per_atom}) {
    if (const std::vector<double>* values = frame.find(label->name))
      bare.fields[label->name] = *values;
  }
  return bare;
}

std::vector<Array> add_up(const Tensors& tensors, FrameList frames, BatchBuilder& builder,
                          Exchange& exchange) {
  Tensors widened;
  std::vector<Array> totals;
  for (const Tensor& tensor : tensors) {
    widened.push_back(cast(tensor, DType::float64));
    totals.emplace_back(DType::float64, tensor.shape().dims());
  }
  Program program(widened, {}, cpu_backend());  // Its sums then repeat to the bit.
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
    std::ranges::copy(sample_frames(model, systems, model.settings().data_stat_nbatch,
                                    [](const Frame&) { return true; }),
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
  const Output& output = model.output();
  const std::vector<const Frame*> sample = sample_frames(
      model, systems, batches, [&](const Frame& frame) { return output.is_labelled(frame); });

  // The predictions of all labels, end to end. Each process fills in those of its own frames.
  System residuals;
  residuals.frames.reserve(sample.size());
  std::vector<double> values;
  Evaluator evaluator(model);
  for (const FrameList batch : in_batches(sample, kRefitAtoms)) {
    std::vector<Frame> own;
    for (std::size_t index = 0; index < batch.size(); ++index) {
      if (exchange.takes(index)) own.push_back(*batch[index]);
    }
    const std::vector<Prediction> predictions = evaluator(own);
    for (std::size_t index = 0; index < batch.size(); ++index) {
      const Frame& frame = residuals.frames.emplace_back(labels_alone(*batch[index], output));
      for (const auto& [name, label] : frame.fields) {
        values.resize(values.size() + label.size());
        if (!exchange.takes(index)) continue;
        const std::vector<double>& predicted = predictions[index / exchange.size()].fields.at(name);
        // The fit reports a label of another size.
        if (predicted.size() == label.size()) std::ranges::copy_backward(predicted, values.end());
      }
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
