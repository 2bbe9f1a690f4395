#include "deepwell/potential/evaluator.h"

#include <algorithm>
#include <cmath>

#include "deepwell/potential/domain_evaluator.h"

namespace deepwell {
namespace {

constexpr const char* kPositions = "positions";  // [atom as given, 3], Å, inside the cell.

void feed_positions(FrameList frames, Feeds& feeds) {
  auto next = feeds.reset<double>(kPositions, {feeds.extents.at("atoms"), 3}).begin();
  for (const Frame* frame : frames) {
    for (const Vector3& position : frame->positions) {
      next = std::ranges::copy(frame->cell.wrapped(position), next).out;
    }
  }
}

void copy_energy_fields(Prediction& prediction) {
  prediction.energy = prediction.fields.at(energy_label().name)[0];
  prediction.atom_energies = prediction.fields.at(atom_energy_label().name);
  prediction.forces = prediction.fields.at(force_label().name);
  std::ranges::copy(prediction.fields.at(virial_label().name), prediction.virial.begin());
}

}  // namespace

Evaluator::Evaluator(const Model& model, Tables tables, Extras extras, const Backend& backend)
    : model_(model),
      backend_(backend),
      tables_(tables),
      extras_(extras),
      program_(compile()),
      builder_(model.batch_builder(batch_, Overflow::warn_once)),
      centres_(centres_at_a_time(batch_, program_, backend)),
      can_split_(model.output().is_energy && batch_.virtual_scales->empty() && !extras.descriptor) {
  builder_.search_on(backend);
}

Evaluator::~Evaluator() = default;

TabulatingProgram Evaluator::compile() {
  if (extras_.atom_virial && !model_.output().is_energy) {
    throw Error("a model of {} has no virial", model_.output().total.name);
  }
  Tensors traced{model_.atom_outputs(batch_)};
  if (extras_.descriptor) traced.push_back(model_.descriptor(batch_));
  const auto derive = [&](const Tensors& values) {
    Observables predicted = model_.observe(batch_, values[0]);
    if (extras_.atom_virial) {
      const Tensor given = input(kPositions, DType::float64, {batch_.atoms, 3});
      const Tensor positions =
          passes_messages(model_) ? gather(given, batch_.atom_source) : Tensor();
      predicted.set(atom_virial_label(), model_.shares_virials()
                                             ? shared_atom_virials(batch_, values[0])
                                             : atom_virials(batch_, values[0], positions));
    }
    if (extras_.descriptor) {
      predicted.set({"descriptor", values[1].extent(1).value(), true}, values[1]);
    }
    Tensors outputs;
    fields_.clear();
    for (const auto& [field, value] : predicted) {
      fields_.push_back(field);
      outputs.push_back(field.per_atom ? batch_.in_given_order(value) : value);
    }
    return outputs;
  };
  return {traced, derive, tables_, backend_};
}

std::vector<Prediction> Evaluator::operator()(std::span<const Frame> frames) {
  std::vector<const Frame*> list;
  for (const Frame& frame : frames) {
    model_.check_inputs(frame);
    list.push_back(&frame);
  }
  std::vector<Prediction> predictions;
  for (auto next = list.begin(); next != list.end();) {
    const auto large =
        std::find_if(next, list.end(), [&](const Frame* frame) { return takes_in_parts(*frame); });
    for (const FrameList batch : in_batches({next, large}, centres_)) evaluate(batch, predictions);
    next = large;
    if (next != list.end()) predictions.push_back(evaluate_in_parts(**next++));
  }
  return predictions;
}

bool Evaluator::takes_in_parts(const Frame& frame) {
  // A domain would take an atom of a negative type for absent, where a frame may not have one.
  if (frame.size() < 2 * centres_ || std::ranges::min(frame.types) < 0) return false;
  if (!in_parts_ && can_split_) can_split_ = !passes_messages(model_);
  if (!in_parts_ && can_split_)
    in_parts_ = std::make_unique<DomainEvaluator>(model_, tables_, backend_);
  return can_split_;
}

Prediction Evaluator::evaluate_in_parts(const Frame& frame) {
  const Domain whole{.atoms = frame,
                     .own_count = static_cast<std::int32_t>(frame.size()),
                     .first_type = frame.types[0]};
  const DomainEvaluator::Share& share = (*in_parts_)(whole, extras_.atom_virial);
  Prediction prediction{{{energy_label().name, {share.energy}},
                         {atom_energy_label().name, share.atom_energies},
                         {force_label().name, share.forces},
                         {virial_label().name, {share.virial.begin(), share.virial.end()}}}};
  if (extras_.atom_virial) prediction.fields[atom_virial_label().name] = share.atom_virials;
  copy_energy_fields(prediction);
  return prediction;
}

void Evaluator::evaluate(FrameList frames, std::vector<Prediction>& predictions) {
  Feeds& feeds = builder_.build(frames);
  if (extras_.atom_virial) feed_positions(frames, feeds);
  program_.run(feeds, results_);
  std::int64_t frames_before = 0;
  std::int64_t atoms_before = 0;
  for (const Frame* frame : frames) {
    Prediction& prediction = predictions.emplace_back();
    for (std::size_t index = 0; index < fields_.size(); ++index) {
      const Field& field = fields_[index];
      const auto values = results_[index].as<double>().subspan(
          field.width * (field.per_atom ? atoms_before : frames_before),
          field.width * (field.per_atom ? frame->size() : 1));
      if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) {
        throw Error("{}: the model's {} is not finite", frame->origin, field.name);
      }
      prediction.fields[field.name].assign(values.begin(), values.end());
    }
    if (model_.output().is_energy) copy_energy_fields(prediction);
    ++frames_before;
    atoms_before += frame->size();
  }
}

}  // namespace deepwell
