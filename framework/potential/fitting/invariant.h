#pragma once

#include "deepwell/potential/fitting/fitting.h"

// Heads whose network gives the output itself, which no rotation changes.

namespace deepwell {

struct InvariantFittingSettings : FittingSettings {
  std::unique_ptr<Fitting> build(const FittingContext& context) const override;
};

struct DosFittingSettings final : InvariantFittingSettings {
  std::int64_t numb_dos = 300;

  void declare(Options& options) override;
  Output output() const override { return Output::named("dos", "dos", numb_dos); }
};

struct PropertyFittingSettings final : InvariantFittingSettings {
  std::string property_name;
  std::int64_t task_dim = 1;
  bool intensive = false;
  bool distinguish_types = true;

  void declare(Options& options) override;
  Output output() const override;
};

}  // namespace deepwell
