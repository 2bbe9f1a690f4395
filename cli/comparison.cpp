#include "deepwell/cli/comparison.h"

#include <algorithm>
#include <cmath>

#include "deepwell/cli/data.h"

namespace deepwell::cli {
namespace {

/// Zero if the frame has none.
double divisor_of(const Quantity& quantity, const Frame& frame, double atoms) {
  switch (quantity.divisor) {
    case Quantity::Divisor::one:
      break;
    case Quantity::Divisor::atoms:
      return atoms;
    case Quantity::Divisor::root_of_atoms:
      return std::sqrt(atoms);
    case Quantity::Divisor::minus_volume:
      return frame.cell.any_periodic() && frame.find(quantity.label.name) != nullptr
                 ? -frame.cell.volume()
                 : 0;
  }
  return 1;
}

}  // namespace

void for_each_prediction(Evaluator& evaluator, std::span<const Frame> frames,
                         FunctionRef<void(std::size_t, const Prediction&)> use) {
  for (std::size_t done = 0; const std::span<const Frame> chunk : in_chunks(frames)) {
    for (const Prediction& predicted : evaluator(chunk)) use(done++, predicted);
  }
}

void ErrorSums::add(double error, double weight) {
  absolute += weight * std::abs(error);
  squared += weight * error * error;
  count += weight;
}

double ErrorSums::rmse() const { return std::sqrt(squared / count); }

void Compared::for_each(FunctionRef<void(std::size_t, double, double, double)> use) const {
  for (std::size_t at = 0; at < label.size() && !weights.empty(); ++at) {
    const std::size_t row = at / (label.size() / weights.size());
    use(row, label[at] * scale, prediction[at] * scale, weights[row]);
  }
}

Comparer::Comparer(const Model& model, bool atomic)
    : model_(model),
      virtual_scales_(model.settings().atomic->virtual_scales()),
      report_(report_for(model.output(), atomic)),
      evaluator_(model) {}

std::vector<Field> Comparer::fields() const {
  std::vector<Field> fields = model_.input_fields();
  for (const Quantity& quantity : report_.quantities) {
    for (const Field& field : {quantity.label, quantity.weights.value_or(quantity.label)}) {
      if (std::ranges::count(fields, field.name, &Field::name) == 0) fields.push_back(field);
    }
  }
  return fields;
}

void Comparer::compare(std::span<const Frame> frames, FunctionRef<void(const Compared&)> use) {
  for_each_prediction(evaluator_, frames, [&](std::size_t number, const Prediction& predicted) {
    const Frame& frame = frames[number];
    for (std::size_t which = 0; which < report_.quantities.size(); ++which) {
      const Quantity& quantity = report_.quantities[which];
      const Field& field = quantity.label;
      Compared compared{.quantity = which, .frame = number, .types = frame.types};
      std::erase_if(compared.types, [&](std::int32_t type) { return !counts(quantity, type); });
      compared.scale = 1 / divisor_of(quantity, frame, static_cast<double>(compared.types.size()));
      if (std::isinf(compared.scale)) continue;
      compared.label = counted(quantity, frame, field, frame.find(field.name));
      compared.prediction = counted(quantity, frame, field, &predicted.fields.at(field.name));
      if (quantity.weights) {
        compared.weights =
            counted(quantity, frame, *quantity.weights, frame.find(quantity.weights->name));
      } else if (!quantity.needs_cell || frame.cell.any_periodic()) {
        compared.weights.assign(compared.label.size() / field.width, 1);
      }
      use(compared);
    }
  });
}

bool Comparer::counts(const Quantity& quantity, std::int32_t type) const {
  if (quantity.needs_spin) return virtual_scales_[type] > 0;
  return !report_.skips_excluded || std::ranges::count(model_.excluded_types(), type) == 0;
}

/// The frame's values of a field, without the atoms that do not count. Empty if there are none.
std::vector<double> Comparer::counted(const Quantity& quantity, const Frame& frame,
                                      const Field& field, const std::vector<double>* values) const {
  if (values == nullptr) return {};
  if (!field.per_atom) return *values;
  std::vector<double> kept;
  for (std::size_t at = 0; at < values->size(); ++at) {
    if (counts(quantity, frame.types[at / field.width])) kept.push_back((*values)[at]);
  }
  return kept;
}

}  // namespace deepwell::cli
