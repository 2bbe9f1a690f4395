#pragma once

#include "deepwell/nn/module.h"
#include "deepwell/potential/descriptor/descriptor.h"

namespace deepwell {

struct EnvironmentSettings {
  std::variant<std::string, Integers> sel = "auto";
  double rcut = 6;
  double rcut_smth = 0.5;
  double env_protection = 0;
  bool set_davg_zero = false;
  std::vector<Integers> exclude_types;

  void declare(Options& options);
  void resolve_sel(const NeighborStatistics& statistics);
};

/// The environment matrix: for each edge the row w(r) (1/r, x/r², y/r², z/r²), where the switch w
/// falls smoothly to 0 at the cutoff, standardised for the centre's type.
///
/// DeePMD-kit pads every atom's list to `sel` slots, and standardises the empty ones too, so they
/// are not zero. Here they appear as one row per centre type, and a count.
class Environment final : public Module {
 public:
  Environment(const EnvironmentSettings& settings, std::int64_t type_count);

  /// [edge, 4]. The rows of excluded pairs are zero.
  Tensor rows(const Batch& batch, DType dtype) const;

  /// [centre type, 4]: the row of an empty slot.
  Tensor vacant_rows(DType dtype) const;
  /// [atom, neighbour type]: how many slots are empty.
  Tensor vacancies(const Batch& batch) const;

  /// The sum of `sel`.
  std::int64_t slots() const;
  NeighborRule neighbor_rule() const { return {settings_.rcut, capacity_, {}}; }

  void calibrate(const Batch& batch, Survey survey);
  void visit(Visitor& visitor) override;

 private:
  Tensor raw_rows(const Batch& batch, DType dtype) const;
  Tensor without_excluded(const Batch& batch, const Tensor& rows) const;

  EnvironmentSettings settings_;
  Integers capacity_;           // [type]
  std::vector<bool> excluded_;  // [type, type]
  Parameter mean_, deviation_;  // [centre type, 4]
};

}  // namespace deepwell
