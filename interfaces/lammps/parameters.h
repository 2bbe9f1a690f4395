#pragma once

#include <pointers.h>

#include "potential.h"

namespace LAMMPS_NS {
class Compute;
class Fix;
}  // namespace LAMMPS_NS

namespace deepwell::lammps {

/// fparam, aparam and charge_spin: constants, or what a compute or a fix gives at each step.
class Parameters : private LAMMPS_NS::Pointers {
 public:
  /// Finds the computes and the fix, and throws unless each model gets just what it takes.
  Parameters(LAMMPS_NS::LAMMPS* lammps, const Settings& settings,
             std::span<const Potential> potentials);

  /// LAMMPS sets its computes up only after the first forces of a run.
  void set_up() const;

  /// Points the frame at their present values, which last until the next call.
  void supply(deepwell_frame& frame);

 private:
  LAMMPS_NS::Compute* find_compute(const std::string& id) const;
  void bind_frame_compute(const std::string& id, int width);
  void bind_fix(const Settings& settings, int width);
  void bind_atom_compute(const std::string& id);
  void update_fparam();
  void update_aparam();

  std::vector<double> fparam_, charge_spin_;
  std::vector<double> aparam_row_;  // What every atom gets, unless a compute tells.
  std::vector<double> aparam_;      // [own atom, width]
  LAMMPS_NS::Compute* frame_compute_ = nullptr;
  LAMMPS_NS::Compute* atom_compute_ = nullptr;
  LAMMPS_NS::Fix* fix_ = nullptr;
  /// Where fparam starts in the vector of that compute or fix. Without it, it is their scalar.
  std::optional<int> first_entry_;
};

}  // namespace deepwell::lammps
