#include "deepwell/potential/evaluator.h"

#include <algorithm>
#include <cmath>

namespace deepwell {
namespace {

/// Enough atoms to make the products efficient, and few enough for the last-level cache.
constexpr std::int64_t kBatchAtoms = 384;

TabulatingProgram compile(const Model& model, const Batch& batch, Tables tables) {
  const auto derive = [&](const Tensors& energies) -> Tensors {
    const Observables predicted(batch, energies[0]);
    return {predicted.energy, batch.in_given_order(predicted.atom_energy),
            batch.in_given_order(predicted.force), predicted.virial};
  };
  return {{model.atom_outputs(batch)}, derive, tables};
}

}  // namespace

Evaluator::Evaluator(const Model& model, Tables tables)
    : model_(model),
      program_(compile(model, batch_, tables)),
      builder_(model.batch_builder(batch_, Overflow::warn_once)) {}

std::vector<Prediction> Evaluator::operator()(std::span<const Frame> frames) {
  std::vector<const Frame*> list;
  for (const Frame& frame : frames) {
    model_.check_inputs(frame);
    list.push_back(&frame);
  }
  std::vector<Prediction> predictions;
  for (const FrameList batch : in_batches(list, kBatchAtoms)) evaluate(batch, predictions);
  return predictions;
}

void Evaluator::evaluate(FrameList frames, std::vector<Prediction>& predictions) {
  program_.run(builder_.build(frames), results_);
  auto energy = results_[0].as<double>().begin();
  auto atom_energy = results_[1].as<double>().begin();
  auto force = results_[2].as<double>().begin();
  auto virial = results_[3].as<double>().begin();
  for (const Frame* frame : frames) {
    Prediction& prediction = predictions.emplace_back();
    prediction.energy = *energy++;
    prediction.atom_energies.assign(atom_energy, atom_energy + frame->size());
    prediction.forces.assign(force, force + 3 * frame->size());
    std::copy_n(virial, 9, prediction.virial.begin());
    atom_energy += frame->size();
    force += 3 * frame->size();
    virial += 9;
    const auto is_finite = [](double value) { return std::isfinite(value); };
    if (!is_finite(prediction.energy) || !std::ranges::all_of(prediction.forces, is_finite)) {
      throw Error("{}: the model's energy or forces are not finite", frame->origin);
    }
  }
}

}  // namespace deepwell
