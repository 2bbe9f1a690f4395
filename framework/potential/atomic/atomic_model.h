#pragma once

#include "deepwell/potential/fitting/fitting.h"

namespace deepwell {

/// Gives each atom its share of what a model predicts.
class AtomicModel : public Module {
 public:
  /// [atom, width], float64, without the model's per-type offsets. The neighbours are those of
  /// widest_rule() for its settings.
  virtual Tensor operator()(const Neighborhood& neighbors) const = 0;

  /// Sets the statistics of a new model. No input's deviation is taken below `least_deviation`.
  virtual void calibrate(const Neighborhood& neighbors, Survey survey, double least_deviation) = 0;

  virtual bool depends_on_atom_order() const { return false; }
  virtual bool shares_virials() const { return false; }

  /// [atom, width]: what its head is given. Undefined if it has no single descriptor.
  virtual Tensor descriptor(const Neighborhood& /*neighbors*/) const { return {}; }
  /// Adds to what follows from the atoms' outputs, or changes it.
  virtual void observe(const Batch& /*batch*/, const Tensor& /*atom_outputs*/,
                       Observables& /*observables*/) const {}
};

class Model;
struct ModelSettings;

/// The numbers, [row, column], of a text file that the settings name.
using TableReader = FunctionRef<Array(const std::string&)>;
using ModelReader = FunctionRef<std::unique_ptr<Model>(const std::string&)>;

/// The options that `model.type` chooses. They stand beside those of ModelSettings.
struct AtomicSettings {
  virtual ~AtomicSettings() = default;
  virtual void declare(Options& options) = 0;
  /// Checks and completes what depends on the model's own options, after all are declared.
  virtual void settle(ModelSettings& /*model*/, Options& /*options*/) {}
  /// A new model needs this before it is built. A saved one has its tables in its state.
  virtual void load_tables(TableReader /*read*/) {}
  /// The same for the trained models that it is made of. The settings must then be declared again.
  virtual void load_models(ModelReader /*read*/) {}
  /// [type]: how far virtual atoms lie for each unit of spin, Å. Empty if the model has no spin.
  virtual std::vector<double> virtual_scales() const { return {}; }

  /// All neighbour lists of its parts.
  virtual std::vector<Reach*> reaches() = 0;
  virtual std::vector<ModelInput> inputs() const = 0;
  /// Null if it has no network.
  virtual const FittingSettings* head() const = 0;
  virtual Output output() const { return head() == nullptr ? Output() : head()->output(); }

  /// Whether a part of it has been given offsets by earlier training.
  virtual bool has_offsets() const { return false; }
  virtual LoraPolicy lora_policy() const { return adapt_matrices; }

  virtual std::unique_ptr<AtomicModel> build(const Types& types) const = 0;

  static Registry<AtomicSettings>& registry();
};

}  // namespace deepwell
