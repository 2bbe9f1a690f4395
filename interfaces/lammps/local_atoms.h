#pragma once

#include <deepwell.h>

#include "ghosts.h"
#include "settings.h"

namespace deepwell::lammps {

/// Presents this rank's atoms, ghosts and neighbours to Deepwell.
class LocalAtoms : private LAMMPS_NS::Pointers {
 public:
  LocalAtoms(LAMMPS_NS::LAMMPS* lammps, CommunicatingPair& pair) : Pointers(lammps), pair_(pair) {}

  /// With LAMMPS's types, and without parameters. It lasts until the next call.
  deepwell_domain domain(Units units, bool for_messages);

  /// The type of the atom with the lowest ID among those of the types that `counts`, or 0 if there
  /// is none. All ranks call this together.
  int first_type(const std::vector<bool>& counts) const;

 private:
  bool list_lacks_bonded_pairs() const;
  void add_list(deepwell_domain& domain);
  void add_owners(deepwell_domain& domain);

  CommunicatingPair& pair_;
  std::vector<double> positions_;     // [atom, 3], Å
  std::vector<std::int32_t> counts_;  // [own atom]
  std::vector<double> numbers_;       // [atom]
  std::vector<std::int32_t> owners_;  // [ghost]
};

}  // namespace deepwell::lammps
