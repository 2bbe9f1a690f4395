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

/// The options that `model.type` chooses. They stand beside those of ModelSettings.
struct AtomicSettings {
  virtual ~AtomicSettings() = default;
  virtual void declare(Options& options) = 0;

  /// All neighbour lists of its parts.
  virtual std::vector<Reach*> reaches() = 0;
  virtual std::vector<ModelInput> inputs() const = 0;
  /// Null if it has no network.
  virtual const FittingSettings* head() const = 0;
  virtual Output output() const { return head() == nullptr ? Output() : head()->output(); }

  virtual std::unique_ptr<AtomicModel> build(const Types& types) const = 0;

  static Registry<AtomicSettings>& registry();
};

}  // namespace deepwell
