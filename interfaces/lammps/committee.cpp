#include "committee.h"

#include <atom.h>
#include <comm.h>
#include <update.h>

#include <algorithm>
#include <array>

#include "failure.h"

namespace deepwell::lammps {
namespace {

/// Of an atom that the models do not see.
constexpr double kNoDeviation = -1;

const char* checked_line(const char* line) {
  check(line == nullptr ? DEEPWELL_FAILED : DEEPWELL_OK);
  return line;
}

}  // namespace

Committee::Committee(LAMMPS_NS::LAMMPS* lammps, CommunicatingPair& pair, const Settings& settings)
    : Pointers(lammps), pair_(pair), settings_(settings) {
  if (settings.atomic && atom->tag_enable == 0) throw Refusal("atomic needs atom IDs");
  if (comm->me != 0) return;
  file_.emplace(settings.out_file, checked_line(deepwell_deviation_header(settings.atomic)),
                /*resumes=*/lammps->restart_ver > 0, update->ntimestep);
}

bool Committee::is_due() const { return update->ntimestep % settings_.out_freq == 0; }

deepwell_levels Committee::levels() const {
  return {settings_.relative ? &*settings_.relative : nullptr,
          settings_.relative_v ? &*settings_.relative_v : nullptr};
}

void Committee::add(const Share& share) {
  const std::size_t before = forces_.size();
  forces_.insert(forces_.end(), share.forces.begin(), share.forces.end());
  pair_.to_owners(forces_.data() + before, 3);
  forces_.resize(before + std::size_t{3} * atom->nlocal);
  virials_.insert(virials_.end(), share.virial.begin(), share.virial.end());
}

void Committee::report(const std::vector<bool>& counts) {
  std::vector<double> deviations(atom->nlocal);
  check(deepwell_compare_forces(model_count(), atom->nlocal, forces_.data(), levels(),
                                deviations.data()));
  std::vector<double> own;  // [own atom]: its ID and its deviation.
  own.reserve(2 * deviations.size());
  for (int index = 0; index < atom->nlocal; ++index) {
    own.push_back(static_cast<double>(atom->tag[index]));
    own.push_back(counts[atom->type[index]] ? deviations[index] : kNoDeviation);
  }
  const std::vector<double> atoms = pair_.collect(own, file_.has_value());
  const std::vector<double> virial_shares = pair_.collect(virials_, file_.has_value());
  forces_.clear();
  virials_.clear();
  if (file_) write_row(atoms, virial_shares);
}

void Committee::write_row(std::span<const double> atoms, std::span<const double> virial_shares) {
  std::vector<std::array<double, 2>> by_id(atoms.size() / 2);
  for (std::size_t at = 0; at < atoms.size(); ++at) by_id[at / 2][at % 2] = atoms[at];
  std::ranges::sort(by_id);
  std::vector<double> seen;
  std::vector<double> columns;
  for (const auto& [id, deviation] : by_id) {
    if (deviation != kNoDeviation) seen.push_back(deviation);
    if (settings_.atomic) columns.push_back(std::max(deviation, 0.0));
  }
  std::vector<double> virials(std::size_t{9} * model_count());
  for (std::size_t at = 0; at < virial_shares.size(); ++at) {
    virials[at % virials.size()] += virial_shares[at];
  }

  deepwell_deviation deviation{};
  check(deepwell_summarise(model_count(), static_cast<std::int32_t>(seen.size()), seen.data(),
                           virials.data(), levels(), &deviation));
  const char* row = deepwell_deviation_row(
      update->ntimestep, &deviation, static_cast<std::int32_t>(columns.size()), columns.data());
  file_->write(update->ntimestep, checked_line(row), /*starts_run=*/update->setupflag != 0);
}

}  // namespace deepwell::lammps
