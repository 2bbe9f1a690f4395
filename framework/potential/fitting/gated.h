#pragma once

#include "deepwell/potential/fitting/fitting.h"

namespace deepwell {

/// DPA-4's energy head: gated linear units, and one network for all types.
struct GatedFittingSettings final : FittingSettings {
  GatedFittingSettings();

  void declare(Options& options) override;
  std::unique_ptr<Fitting> build(const FittingContext& context) const override;
};

/// The hidden width at which a gated layer has the weights of a plain one four times as wide as its
/// input, rounded up to a multiple of 32.
inline std::int64_t gated_width(std::int64_t inputs) { return (inputs + 11) / 12 * 32; }

}  // namespace deepwell
