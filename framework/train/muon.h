#pragma once

#include "deepwell/train/adam.h"

namespace deepwell {

struct MuonSettings {
  double momentum = 0.95;
  double lr_adjust = 0;
  double lr_adjust_coeff = 0.18;
  std::string muon_mode = "slice";
  bool enable_gram = true;
  bool magma_muon = true;

  bool operator==(const MuonSettings&) const = default;
};

/// Adds the updates of HybridMuon. A matrix moves along its momentum, with the singular values set
/// to about 1 (Muon; Jordan and others, 2024). All else follows `adam`, whose rate is Muon's too.
///
/// The last name in a parameter's path decides first. What holds_vectors() goes to Adam, and
/// `adamw_...` to AdamW. For the others the axes longer
/// than 1 count: with fewer than two it is Adam, and otherwise muon_mode says what the matrices
/// are. A `weight` with three axes is a family, as in Dense, and each member counts alone.
void add_hybrid_muon(OptimizerStep& step, const std::vector<Trained>& parameters,
                     const MuonSettings& settings, Adam adam, double decay);

/// How many of a parameter's elements HybridMuon has to move together: a matrix's, or 1.
std::int64_t muon_grain(const std::string& path, const Dims& dims, const MuonSettings& settings);

}  // namespace deepwell
