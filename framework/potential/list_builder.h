#pragma once

#include <span>
#include <vector>

#include "deepwell/atoms/neighbors.h"
#include "deepwell/potential/batch.h"
#include "deepwell/runtime/program.h"

namespace deepwell {

/// The neighbours of one atom within the largest cutoff, from which each list chooses.
class Candidates {
 public:
  /// Appends the neighbours of a centre, as NeighborSearch::find does.
  using Search = FunctionRef<void(std::int32_t centre, std::vector<Neighbor>& found)>;

  /// `types` are those of the frame's atoms.
  void find(Search search, std::int32_t centre, std::span<const std::int32_t> types,
            std::int64_t type_count, double cutoff);

  /// Makes each vector join the real atoms that its ends belong to. The distances stay. `positions`
  /// are those of a frame with virtual atoms.
  void join_real_atoms(std::int32_t centre, std::span<const Vector3> positions);

  /// Applies a rule. Returns whether a neighbour was lost for want of a slot. A type with no slots
  /// at all is left out on purpose, and not lost.
  bool choose(const NeighborRule& rule, std::int64_t type_count);

  /// Calls action(neighbour, type) on the chosen ones, by type and then roughly by distance.
  template <class Action>
  void for_each_chosen(const Action& action) const {
    for (const std::uint32_t position : order_) {
      if (chosen_[position] != 0) action(neighbors_[position], types_[position]);
    }
  }

 private:
  bool truncate(const NeighborRule& rule);

  std::int32_t centre_type_ = 0;
  std::vector<Neighbor> neighbors_;
  std::vector<std::int32_t> types_;  // [neighbour]
  std::vector<std::uint32_t> order_;
  std::vector<std::uint32_t> by_distance_;  // Empty until a rule truncates.
  std::vector<std::uint8_t> chosen_;
  std::vector<std::int64_t> counts_;  // Scratch space.
};

/// Where in the batch the edges to each atom of a frame lead: to the table's entry or, without a
/// table, to the atom's own position past an offset.
struct Places {
  const std::int32_t* table = nullptr;
  std::int32_t offset = 0;

  std::int32_t of(std::int32_t atom) const {
    return table != nullptr ? table[atom] : offset + atom;
  }
};

constexpr std::int64_t kChunkAtoms = 16;

/// Makes the inputs of one list of Edges. The atoms come in chunks, which threads fill at once.
class ListBuilder {
 public:
  ListBuilder(ListRequest request, std::size_t list, std::int64_t type_count);

  const ListRequest& request() const { return request_; }

  void start(std::size_t chunk_count);
  /// Adds an atom's edges.
  void add(std::size_t chunk, std::int32_t centre, Candidates& candidates, const Places& places);
  void feed(Feeds& feeds);
  /// After both lists are fed.
  void feed_places(Feeds& feeds, const ListBuilder& wider) const;

  // The same in two halves, for a search that first counts the edges, and then writes them itself.

  struct Bundle {
    std::int32_t centre, type, size;
    std::int32_t number = 0;      // In the batch.
    std::int32_t first_edge = 0;  // In the batch.
  };
  struct Chunk {
    std::vector<Bundle> bundles;
    std::vector<Neighbor> edges;
    std::vector<std::int32_t> degrees;  // [atom]
    std::int64_t first_angle = 0;
  };
  /// The last three are empty unless the request asks for them.
  struct EdgeArrays {
    Array bundle, neighbor, vector, place, angle_first, angle_second;
  };

  /// `counts` are the neighbours of each type within the cutoff, for which the rule has slots.
  void add_counted(std::size_t chunk, std::int32_t centre, std::int32_t centre_type,
                   std::span<const std::int32_t> counts);
  /// Returns the inputs that are left to be filled.
  EdgeArrays feed_bundles(Feeds& feeds);
  std::span<Chunk> chunks() { return {chunks_.data(), chunk_count_}; }
  std::int64_t bundle_count() const { return bundle_count_; }

 private:
  /// Kept, so that a batch allocates nothing.
  struct Names {
    std::string bundles, edges, angles, bundle_centre, bundle_type, bundle_size, edge_bundle,
        edge_neighbor, edge_vector, edge_place, angle_first, angle_second;
  };

  void number_bundles();
  void number_angles();
  void fill_angles(const EdgeArrays& arrays);

  ListRequest request_;
  std::int64_t type_count_;
  Names names_;
  std::vector<Chunk> chunks_;
  std::size_t chunk_count_ = 0;
  std::int64_t bundle_count_ = 0, edge_count_ = 0, angle_count_ = 0;
  std::vector<std::int64_t> next_bundle_, next_edge_;  // [type], for sorting by counting.
};

/// Turns counts into the position at which each group starts. Returns the total.
std::int64_t counts_to_starts(std::vector<std::int64_t>& counts);

}  // namespace deepwell
