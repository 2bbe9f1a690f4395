#pragma once

#include <memory>

#include "deepwell/atoms/neighbor_statistics.h"
#include "deepwell/nn/module.h"
#include "deepwell/nn/registry.h"
#include "deepwell/potential/batch.h"
#include "deepwell/potential/batch_builder.h"

namespace deepwell {

/// Describes each atom's surroundings by numbers that rotating, moving or renumbering the atoms
/// does not change.
class Descriptor : public Module {
 public:
  /// [atom, width]
  virtual Tensor operator()(const Batch& batch) const = 0;
  virtual std::int64_t width() const = 0;
  virtual NeighborRule neighbor_rule() const = 0;

  /// Sets the statistics of a new model.
  virtual void calibrate(const Batch& batch, Survey survey) = 0;
};

struct DescriptorSettings {
  virtual ~DescriptorSettings() = default;
  virtual void declare(Options& options) = 0;

  /// Å
  virtual double cutoff() const = 0;
  /// The number of types that `sel` implies, or 0 while it is "auto".
  virtual std::int64_t type_count() const = 0;
  /// Turns an automatic `sel` into numbers.
  virtual void resolve_sel(const NeighborStatistics& statistics) = 0;

  virtual std::unique_ptr<Descriptor> build(std::int64_t type_count) const = 0;

  static Registry<DescriptorSettings>& registry();
};

}  // namespace deepwell
