#pragma once

#include "deviation_file.h"
#include "ghosts.h"
#include "potential.h"

namespace deepwell::lammps {

/// Compares the models over all ranks, and writes the rows of model_devi.out.
class Committee : private LAMMPS_NS::Pointers {
 public:
  /// Opens the file. The settings must outlive it.
  Committee(LAMMPS_NS::LAMMPS* lammps, CommunicatingPair& pair, const Settings& settings);

  bool is_due() const;

  /// For each model in turn, and then report(). All ranks call these together.
  void add(const Share& share);
  /// `counts` tells which of LAMMPS's types the models see.
  void report(const std::vector<bool>& counts);

 private:
  void write_row(std::span<const double> atoms, std::span<const double> virial_shares);
  deepwell_levels levels() const;
  std::int32_t model_count() const { return static_cast<std::int32_t>(settings_.models.size()); }

  CommunicatingPair& pair_;
  const Settings& settings_;
  std::optional<DeviationFile> file_;  // On the first rank.
  std::vector<double> forces_;         // [model, own atom, 3], whole.
  std::vector<double> virials_;        // [model, 9], this rank's share.
};

}  // namespace deepwell::lammps
