#include "local_atoms.h"

#include <atom.h>
#include <comm.h>
#include <neigh_list.h>
#include <neighbor.h>

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>

#include "failure.h"

namespace deepwell::lammps {

deepwell_domain LocalAtoms::domain(Units units, bool for_messages) {
  const int count = atom->nlocal + atom->nghost;
  positions_.resize(std::size_t{3} * count);
  for (std::size_t at = 0; at < positions_.size(); ++at)
    positions_[at] = atom->x[0][at] / units.angstrom;
  deepwell_domain domain{
      .atoms = {.atom_count = count, .positions = positions_.data(), .types = atom->type},
      .own_count = atom->nlocal};
  if (!list_lacks_bonded_pairs()) add_list(domain);
  if (!for_messages) return domain;

  if (comm->nprocs == 1) {
    add_owners(domain);
    return domain;
  }
  domain.context = &pair_;
  domain.to_ghosts = [](void* pair, double* rows, std::int32_t width) {
    static_cast<CommunicatingPair*>(pair)->to_ghosts(rows, width);
    return 0;
  };
  domain.to_owners = [](void* pair, double* rows, std::int32_t width) {
    static_cast<CommunicatingPair*>(pair)->to_owners(rows, width);
    return 0;
  };
  return domain;
}

// special_bonds is meant for pair potentials. A model has to see all that is near an atom.
bool LocalAtoms::list_lacks_bonded_pairs() const {
  const std::span kept = std::span(neighbor->special_flag).subspan(1);
  if (atom->molecular == LAMMPS_NS::Atom::ATOMIC || std::ranges::count(kept, 0) == 0) return false;
  if (neighbor->exclude == 0) return true;
  if (atom->nbonds == 0) return false;
  throw Refusal(
      "with neigh_modify exclude, special_bonds must keep bonded pairs in the neighbor list: use "
      "1e-50 for 0");
}

void LocalAtoms::add_list(deepwell_domain& domain) {
  // A hybrid style's list leaves some atoms out, and their counts undefined.
  const LAMMPS_NS::NeighList& list = *pair_.list;
  counts_.assign(atom->nlocal, 0);
  for (const int centre : std::span(list.ilist, list.inum)) counts_[centre] = list.numneigh[centre];
  domain.neighbor_counts = counts_.data();
  domain.neighbors = list.firstneigh;
  domain.neighbor_mask = NEIGHMASK;
}

void LocalAtoms::add_owners(deepwell_domain& domain) {
  numbers_.resize(domain.atoms.atom_count);
  std::iota(numbers_.begin(), numbers_.end(), 0);
  pair_.to_ghosts(numbers_.data(), 1);
  owners_.assign(numbers_.begin() + atom->nlocal, numbers_.end());
  domain.owners = owners_.data();
}

int LocalAtoms::first_type(const std::vector<bool>& counts) const {
  using Entry = std::array<double, 2>;  // ID and type
  Entry first{std::numeric_limits<double>::infinity(), 0};
  for (int own = 0; own < atom->nlocal; ++own) {
    const Entry entry{static_cast<double>(atom->tag[own]), static_cast<double>(atom->type[own])};
    if (counts[atom->type[own]]) first = std::min(first, entry);
  }
  const std::vector<double> all = pair_.collect(first, /*wanted=*/true);
  for (std::size_t at = 0; at < all.size(); at += 2)
    first = std::min(first, {all[at], all[at + 1]});
  return static_cast<int>(first[1]);
}

}  // namespace deepwell::lammps
