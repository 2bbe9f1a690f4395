#pragma once

#include "deepwell/potential/fitting/fitting.h"

// Heads that turn with the atoms. Their networks give the weights of the descriptor's vectors.

namespace deepwell {

struct TensorFittingSettings : FittingSettings {
  std::optional<std::variant<std::int64_t, Integers>> sel_type;

  void declare(Options& options) override;
  std::optional<Integers> selected_types() const override;
};

struct DipoleFittingSettings final : TensorFittingSettings {
  Output output() const override { return Output::named("dipole", "dipole", 3); }
  Tensor shifts(const Tensor& offsets) const override;
  std::unique_ptr<Fitting> build(const FittingContext& context) const override;
};

struct PolarFittingSettings final : TensorFittingSettings {
  bool fit_diag = true;
  std::variant<double, std::vector<double>> scale = 1.0;
  bool shift_diag = true;

  void declare(Options& options) override;
  Output output() const override { return Output::named("polar", "polarizability", 9); }
  Tensor shifts(const Tensor& offsets) const override;
  std::unique_ptr<Fitting> build(const FittingContext& context) const override;

  /// [type, 1]
  Array scales(std::int64_t type_count) const;
};

}  // namespace deepwell
