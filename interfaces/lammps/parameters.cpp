#include "parameters.h"

#include <atom.h>
#include <compute.h>
#include <fix.h>
#include <modify.h>

#include <algorithm>

#include "failure.h"

namespace deepwell::lammps {
namespace {

void check_width(const Potential& potential, const char* name, std::size_t given, int width,
                 bool has_default) {
  if (given == static_cast<std::size_t>(width) || (given == 0 && has_default)) return;
  throw Refusal("{} takes {} number(s) of {}, but is given {}", potential.path(), width, name,
                given);
}

const double* pointer_to(const std::vector<double>& values) {
  return values.empty() ? nullptr : values.data();
}

}  // namespace

Parameters::Parameters(LAMMPS_NS::LAMMPS* lammps, const Settings& settings,
                       std::span<const Potential> potentials)
    : Pointers(lammps),
      fparam_(settings.fparam),
      charge_spin_(settings.charge_spin),
      aparam_row_(settings.aparam) {
  const int width = std::max(1, potentials[0].info().fparam_width);
  if (!settings.fparam_from_compute.empty())
    bind_frame_compute(settings.fparam_from_compute, width);
  if (!settings.fparam_from_fix.empty()) bind_fix(settings, width);
  if (!settings.aparam_from_compute.empty()) bind_atom_compute(settings.aparam_from_compute);
  for (const Potential& potential : potentials) {
    const deepwell_info& info = potential.info();
    check_width(potential, "fparam", fparam_.size(), info.fparam_width, info.has_default_fparam);
    check_width(potential, "aparam", aparam_row_.size(), info.aparam_width, false);
    check_width(potential, "charge_spin", charge_spin_.size(), info.charge_spin_width,
                info.has_default_charge_spin);
  }
}

LAMMPS_NS::Compute* Parameters::find_compute(const std::string& id) const {
  LAMMPS_NS::Compute* compute = modify->get_compute_by_id(id);
  if (compute == nullptr) throw Refusal("there is no compute {}", id);
  return compute;
}

void Parameters::bind_frame_compute(const std::string& id, int width) {
  frame_compute_ = find_compute(id);
  fparam_.resize(width);
  if (width == 1 && frame_compute_->scalar_flag != 0) return;
  first_entry_ = 0;
  if (frame_compute_->vector_flag == 0 || frame_compute_->size_vector < width) {
    throw Refusal("compute {} does not give {} global number(s)", id, width);
  }
}

void Parameters::bind_fix(const Settings& settings, int width) {
  fix_ = modify->get_fix_by_id(settings.fparam_from_fix);
  if (fix_ == nullptr) throw Refusal("there is no fix {}", settings.fparam_from_fix);
  fparam_.resize(width);
  if (width == 1 && !settings.fix_index && fix_->scalar_flag != 0) return;
  first_entry_ = settings.fix_index.value_or(1) - 1;
  if (fix_->vector_flag == 0 || fix_->size_vector - *first_entry_ < width) {
    throw Refusal("fix {} does not give {} global number(s) from position {}",
                  settings.fparam_from_fix, width, *first_entry_ + 1);
  }
}

void Parameters::bind_atom_compute(const std::string& id) {
  atom_compute_ = find_compute(id);
  if (atom_compute_->peratom_flag == 0) throw Refusal("compute {} is not per atom", id);
  aparam_row_.resize(std::max(1, atom_compute_->size_peratom_cols));
}

void Parameters::set_up() const {
  for (LAMMPS_NS::Compute* compute : {frame_compute_, atom_compute_}) {
    if (compute != nullptr) compute->setup();
  }
}

void Parameters::supply(deepwell_frame& frame) {
  update_fparam();
  update_aparam();
  frame.fparam = pointer_to(fparam_);
  frame.aparam = pointer_to(aparam_);
  frame.charge_spin = pointer_to(charge_spin_);
}

void Parameters::update_fparam() {
  if (frame_compute_ != nullptr && first_entry_) {
    frame_compute_->compute_vector();
    std::copy_n(frame_compute_->vector, fparam_.size(), fparam_.begin());
  } else if (frame_compute_ != nullptr) {
    fparam_[0] = frame_compute_->compute_scalar();
  } else if (fix_ != nullptr && first_entry_) {
    int entry = *first_entry_;
    for (double& value : fparam_) value = fix_->compute_vector(entry++);
  } else if (fix_ != nullptr) {
    fparam_[0] = fix_->compute_scalar();
  }
}

void Parameters::update_aparam() {
  aparam_.clear();
  if (aparam_row_.empty()) return;
  if (atom_compute_ != nullptr) atom_compute_->compute_peratom();
  for (int own = 0; own < atom->nlocal; ++own) {
    const double* row = atom_compute_ == nullptr                ? aparam_row_.data()
                        : atom_compute_->size_peratom_cols == 0 ? &atom_compute_->vector_atom[own]
                                                                : atom_compute_->array_atom[own];
    aparam_.insert(aparam_.end(), row, row + aparam_row_.size());
  }
}

}  // namespace deepwell::lammps
