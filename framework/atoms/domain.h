#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "deepwell/atoms/neighbors.h"

namespace deepwell {

/// The part of a system that one process of an MD program holds: its own atoms, and then ghosts,
/// which are copies of atoms that lie within the cutoff of an own one. Only a domain with neither
/// ghosts nor a list, which is then the whole system, may have a cell.
struct Domain {
  /// Changes [atom, width] numbers in place. All processes call it together.
  using Communicate = std::function<void(std::span<double> rows, std::int64_t width)>;

  /// Own atoms and ghosts. An atom of a negative type counts as absent. Per-atom fields cover the
  /// own atoms alone.
  Frame atoms;
  std::int32_t own_count = 0;

  /// [own atom]: the positions in `atoms` of at least its neighbours. Without them, they are
  /// searched for.
  std::span<const std::int32_t> neighbor_counts;
  std::span<const std::int32_t* const> neighbors;
  /// The bits of an entry that hold the position.
  std::int32_t neighbor_mask = -1;

  /// For models that pass messages, one of two things. Either every ghost is an image of an own
  /// atom, and this names it: [ghost].
  std::span<const std::int32_t> owners;
  /// Or one of these copies the row of each own atom to its ghosts, wherever they are, and the
  /// other adds the rows of all ghosts to their owners'. That one may leave anything in the ghosts'
  /// rows.
  Communicate to_ghosts, to_owners;

  /// For Model::depends_on_atom_order(): the type of the first atom of the whole system.
  std::int32_t first_type = 0;
};

/// The neighbours of a domain's own atoms, among those that are present.
class DomainSearch {
 public:
  /// Throws if the domain is unusable. It must last while find() is called.
  void prepare(const Domain& domain, double cutoff);

  /// As NeighborSearch::find.
  void find(std::int32_t centre, std::vector<Neighbor>& found) const;

 private:
  void find_in_list(std::int32_t centre, std::vector<Neighbor>& found) const;

  const Domain* domain_ = nullptr;
  double cutoff_ = 0;

  // For a domain without a list.
  Frame present_;
  std::vector<std::int32_t> source_;  // [present atom], its position in the domain.
  std::vector<std::int32_t> place_;   // [atom of the domain], the reverse.
  NeighborSearch search_;
};

}  // namespace deepwell
