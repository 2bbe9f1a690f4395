#pragma once

#include "deepwell/nn/mlp.h"
#include "deepwell/nn/registry.h"
#include "deepwell/potential/descriptor/descriptor.h"
#include "deepwell/potential/output.h"

namespace deepwell {

/// A head: from an atom's description to its share of what the model predicts.
class Fitting : public Module {
 public:
  /// [atom, width], float64, without the model's per-type offsets.
  virtual Tensor operator()(const Batch& batch, const Description& description) const = 0;

  /// Sets the statistics of a new model. No input's deviation is taken below `least_deviation`.
  virtual void calibrate(const Batch& batch, Survey survey, double least_deviation) = 0;
};

/// What a head is built for.
struct FittingContext {
  std::int64_t type_count;
  bool mixes_types;
  /// Of the description. There are no channels if it has no vectors.
  std::int64_t width, channels;
};

/// The options that all heads have.
struct FittingSettings {
  MlpSettings network{.neuron = {120, 120, 120}, .resnet_dt = true};
  bool tensorflow_residuals = false;
  WeightSettings weights;
  std::variant<bool, std::vector<bool>> trainable = true;
  std::int64_t numb_fparam = 0;
  std::int64_t numb_aparam = 0;
  std::optional<std::vector<double>> default_fparam;
  std::int64_t dim_case_embd = 0;
  std::optional<double> rcond;

  virtual ~FittingSettings() = default;
  virtual void declare(Options& options);
  /// All but the network's own.
  void declare_inputs(Options& options);

  /// fparam and aparam, where they are used.
  std::vector<ModelInput> inputs() const;
  virtual Output output() const { return {}; }
  /// [type, width]: what each atom adds to its output, from the model's offsets.
  virtual Tensor shifts(const Tensor& offsets) const { return offsets; }
  /// The types that have an output, if these settings name them.
  virtual std::optional<Integers> selected_types() const { return std::nullopt; }
  /// For each type, the offset if these settings prescribe it. The list may be shorter.
  virtual std::vector<std::optional<double>> fixed_offsets() const { return {}; }

  virtual std::unique_ptr<Fitting> build(const FittingContext& context) const = 0;

  static Registry<FittingSettings>& registry();
};

/// An input of a head that comes with the frames, standardised.
class ExtraInput final : public Module {
 public:
  explicit ExtraInput(ModelInput source);

  /// [atom, width]
  Tensor operator()(const Batch& batch) const;

  const std::string& name() const { return source_.field.name; }
  void calibrate(const Batch& batch, Survey survey, double least_deviation);
  void visit(Visitor& visitor) override;

 private:
  ModelInput source_;
  Parameter mean_, scale_;  // [width]
};

/// What a head's network is given: the descriptor, fparam, aparam, and the code that tells the
/// heads of a multi-task model apart.
class FittingInputs final : public Module {
 public:
  FittingInputs(const FittingSettings& settings, std::int64_t descriptor_width);

  /// [atom, width], in the head's precision.
  Tensor operator()(const Batch& batch, const Tensor& descriptor) const;

  std::int64_t width() const { return width_; }
  void calibrate(const Batch& batch, Survey survey, double least_deviation);
  void visit(Visitor& visitor) override;

 private:
  DType dtype_;
  std::int64_t width_;
  std::vector<ExtraInput> extras_;
  std::optional<Parameter> case_code_;  // [dim_case_embd]
};

/// A head on one network for each type, or on one for all if the descriptor mixes types.
class NetworkFitting : public Fitting {
 public:
  NetworkFitting(const FittingSettings& settings, const FittingContext& context,
                 std::int64_t outputs);

  void calibrate(const Batch& batch, Survey survey, double least_deviation) override {
    inputs_.calibrate(batch, survey, least_deviation);
  }
  void visit(Visitor& visitor) override;

 protected:
  /// [atom, outputs], float64.
  Tensor network(const Batch& batch, const Tensor& descriptor) const;
  /// [atom, outputs], float64: a further bias by type. It is never trained, and only imported
  /// models have one.
  Tensor type_bias(const Batch& batch) const { return gather(type_bias_.value(), batch.atom_type); }

 private:
  FittingInputs inputs_;
  Mlp network_;
  Parameter type_bias_;  // [type, outputs]
};

}  // namespace deepwell
