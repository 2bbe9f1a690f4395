#pragma once

#include "deepwell/nn/mlp.h"
#include "deepwell/potential/batch.h"

namespace deepwell {

struct EnergyFittingSettings {
  std::string type = "ener";
  MlpSettings network{.neuron = {120, 120, 120}, .resnet_dt = true};
  std::variant<bool, std::vector<bool>> trainable = true;
  std::int64_t numb_fparam = 0;
  std::int64_t numb_aparam = 0;
  std::optional<std::vector<double>> default_fparam;
  std::vector<std::optional<double>> atom_ener;
  std::optional<double> rcond;

  void declare(Options& options);
  /// fparam and aparam, where they are used.
  std::vector<Field> input_fields() const;
};

/// An input of the fitting network that comes with the frames, standardised.
class ExtraInput final : public Module {
 public:
  ExtraInput(Field field, std::optional<std::vector<double>> fallback);

  /// [atom, width]
  Tensor operator()(const Batch& batch) const;

  const Field& field() const { return field_; }
  bool is_required() const { return !fallback_; }
  void calibrate(const Batch& batch, Survey survey, double least_deviation);
  void visit(Visitor& visitor) override;

 private:
  Tensor raw(const Batch& batch) const;

  Field field_;
  std::optional<std::vector<double>> fallback_;
  Parameter mean_, scale_;  // [width]
};

/// One network per element, from an atom's descriptor to its energy.
class EnergyFitting final : public Module {
 public:
  EnergyFitting(const EnergyFittingSettings& settings, std::int64_t type_count,
                std::int64_t descriptor_width);

  /// [atom, 1], eV, without the per-element offset.
  Tensor operator()(const Batch& batch, const Tensor& descriptor) const;

  const std::vector<ExtraInput>& extra_inputs() const { return extra_inputs_; }
  void calibrate(const Batch& batch, Survey survey, double least_deviation);
  void visit(Visitor& visitor) override;

 private:
  Tensor network_output(const Batch& batch, const Tensor& descriptor) const;

  DType dtype_;
  std::vector<ExtraInput> extra_inputs_;
  Mlp network_;
  std::vector<bool>
      vacuum_is_free_;  // [type]: whether the output for a zero descriptor is learned.
};

}  // namespace deepwell
