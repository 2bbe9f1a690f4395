#include "deepwell/potential/fitting/energy_fitting.h"

#include <algorithm>
#include <utility>

#include "deepwell/base/error.h"
#include "deepwell/potential/type_masks.h"

namespace deepwell {

void EnergyFittingSettings::declare(Options& options) {
  constexpr std::int64_t kMaxExtraInputs = 1 << 16;
  options("type", type, "What is fitted.");
  options.check_one_of("type", type, {"ener"});
  network.declare(options);
  options("trainable", trainable,
          "For the whole network, or for each layer, the output's included.");
  const auto* by_layer = std::get_if<std::vector<bool>>(&trainable);
  options.check(by_layer == nullptr || by_layer->size() == network.neuron.size() + 1, "trainable",
                "needs one entry more than neuron");
  options("numb_fparam", numb_fparam, "How many extra inputs each frame has, in `fparam`.");
  options("numb_aparam", numb_aparam, "How many extra inputs each atom has, in `aparam`.");
  for (const auto& [key, count] :
       {std::pair{"numb_fparam", numb_fparam}, {"numb_aparam", numb_aparam}}) {
    options.check(count >= 0 && count <= kMaxExtraInputs, key,
                  fmt::format("must be between 0 and {}", kMaxExtraInputs));
  }
  options("default_fparam", default_fparam, "The `fparam` of frames that have none.");
  options.check(!default_fparam || std::ssize(*default_fparam) == numb_fparam, "default_fparam",
                "needs numb_fparam entries");
  options(
      "atom_ener", atom_ener,
      "For each type, null or the energy of a lone atom, eV. The model then gives exactly that, "
      "provided that the descriptor has set_davg_zero.");
  options("rcond", rcond,
          "In the fit of the per-element energies, singular values below this share of the largest "
          "count as zero.");
  options.refuse("dim_case_embd", "0");
  options.refuse("use_aparam_as_mask", "false");
  options.refuse("layer_name");
}

std::vector<Field> EnergyFittingSettings::input_fields() const {
  std::vector<Field> fields;
  if (numb_fparam > 0) fields.push_back({"fparam", numb_fparam, false});
  if (numb_aparam > 0) fields.push_back({"aparam", numb_aparam, true});
  return fields;
}

ExtraInput::ExtraInput(Field field, std::optional<std::vector<double>> fallback)
    : field_(std::move(field)),
      fallback_(std::move(fallback)),
      mean_(Parameter::buffer(Array(DType::float64, {field_.width}))),
      scale_(Parameter::buffer(Array({field_.width}, std::vector(field_.width, 1.0)))) {}

Tensor ExtraInput::raw(const Batch& batch) const {
  if (!fallback_) return batch.field(field_);
  return select(column(batch.has(field_) > 0), batch.field(field_),
                constant(Array({field_.width}, *fallback_)));
}

Tensor ExtraInput::operator()(const Batch& batch) const {
  const Tensor standardised = (raw(batch) - mean_.value()) * scale_.value();
  return field_.per_atom ? standardised : gather(standardised, batch.atom_frame);
}

void ExtraInput::calibrate(const Batch& batch, Survey survey, double least_deviation) {
  const Tensor values = raw(batch);
  const std::vector<Array> totals =
      survey({extent_value(values.extent(0)), sum(values, 0), sum(square(values), 0)});
  const double count = totals[0].item();
  for (std::int64_t index = 0; index < field_.width; ++index) {
    const double total = totals[1].as<double>()[index];
    const double squares = totals[2].as<double>()[index];
    mean_.array().as<double>()[index] = total / count;
    scale_.array().as<double>()[index] =
        1 / deviation_from_sums(count, total, squares, least_deviation);
  }
}

void ExtraInput::visit(Visitor& visitor) {
  visitor("mean", mean_);
  visitor("scale", scale_);
}

EnergyFitting::EnergyFitting(const EnergyFittingSettings& settings, std::int64_t type_count,
                             std::int64_t descriptor_width)
    : dtype_(settings.network.dtype()),
      network_(settings.network,
               {.inputs = descriptor_width + settings.numb_fparam + settings.numb_aparam,
                .outputs = 1,
                .family = type_count,
                .stream = 1}),
      vacuum_is_free_(type_count, true) {
  for (const Field& field : settings.input_fields()) {
    extra_inputs_.emplace_back(field, field.per_atom ? std::nullopt : settings.default_fparam);
  }

  const auto* by_layer = std::get_if<std::vector<bool>>(&settings.trainable);
  for (std::size_t layer = 0; layer < network_.layers().size(); ++layer) {
    set_trainable(network_.layers()[layer],
                  by_layer != nullptr ? by_layer->at(layer) : std::get<bool>(settings.trainable));
  }

  if (std::ssize(settings.atom_ener) > type_count) {
    throw Error("atom_ener has {} entries, but the model has {} types", settings.atom_ener.size(),
                type_count);
  }
  for (std::size_t type = 0; type < settings.atom_ener.size(); ++type) {
    vacuum_is_free_[type] = !settings.atom_ener[type];
  }
}

Tensor EnergyFitting::network_output(const Batch& batch, const Tensor& descriptor) const {
  Tensors parts{cast(descriptor, dtype_)};
  for (const ExtraInput& extra : extra_inputs_) parts.push_back(cast(extra(batch), dtype_));
  return network_(concatenate(parts, 1), batch.atom_type);
}

Tensor EnergyFitting::operator()(const Batch& batch, const Tensor& descriptor) const {
  Tensor energy = network_output(batch, descriptor);
  if (std::ranges::count(vacuum_is_free_, false) == 0) return energy;
  const Tensor in_vacuum = network_output(batch, full(descriptor.type(), 0));
  return energy - zero_where_listed(in_vacuum, vacuum_is_free_, batch.atom_type);
}

void EnergyFitting::calibrate(const Batch& batch, Survey survey, double least_deviation) {
  for (ExtraInput& extra : extra_inputs_) extra.calibrate(batch, survey, least_deviation);
}

void EnergyFitting::visit(Visitor& visitor) {
  network_.visit(visitor);
  for (ExtraInput& extra : extra_inputs_) visitor(extra.field().name, extra);
}

}  // namespace deepwell
