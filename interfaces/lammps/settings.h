#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace deepwell::lammps {

/// The arguments of pair_style.
struct Settings {
  std::vector<std::string> models;
  std::string head;
  std::string device = "auto";

  std::string out_file = "model_devi.out";
  int out_freq = 100;
  bool atomic = false;
  std::optional<double> relative, relative_v;

  std::vector<double> fparam, aparam, charge_spin;
  std::string fparam_from_compute, fparam_from_fix, aparam_from_compute;
  /// Where fparam starts in that fix's vector, from 1.
  std::optional<int> fix_index;
};

Settings parse_settings(std::span<char* const> words);

/// How many of a unit style's units there are in Deepwell's.
struct Units {
  double electronvolt, angstrom, dalton;

  double force() const { return electronvolt / angstrom; }
};

Units units_of(std::string_view style);

}  // namespace deepwell::lammps
