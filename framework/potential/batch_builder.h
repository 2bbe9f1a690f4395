#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "deepwell/atoms/neighbors.h"
#include "deepwell/runtime/program.h"

namespace deepwell {

/// Which neighbours of an atom become edges.
struct NeighborRule {
  double cutoff;  // Å
  /// [type]: DeePMD-kit's `sel`. Past it, the nearest sum-of-capacities neighbours of any type are
  /// kept, and of those the nearest that fit their type's capacity.
  std::vector<std::int64_t> capacity;
  /// [centre type, neighbour type]: pairs to drop after that. Empty means none.
  std::vector<bool> excluded;
};

/// What to do about an atom with more neighbours than the capacity.
enum class Overflow : std::uint8_t { warn_once, fail };

using FrameList = std::span<const Frame* const>;

/// Cuts the list into consecutive batches, each as short as it can be with at least `atoms` atoms.
std::vector<FrameList> in_batches(FrameList frames, std::int64_t atoms);

/// Turns frames into the inputs of a Batch. It keeps its memory from batch to batch.
class BatchBuilder {
 public:
  /// `type_names` are for messages. `fields` are fed where frames have them.
  BatchBuilder(NeighborRule rule, std::vector<std::string> type_names, std::vector<Field> fields,
               Overflow overflow);

  /// The feeds last until the next call.
  Feeds& build(FrameList frames);

 private:
  struct Atom {
    std::int32_t frame, index;
  };
  struct Bundle {
    std::int32_t centre, type, size;
    std::int32_t number = 0;      // In the batch.
    std::int64_t first_edge = 0;  // In the batch.
  };
  /// The work of one task: the edges of some consecutive atoms, bundle after bundle.
  struct Chunk {
    std::vector<Bundle> bundles;
    std::vector<Neighbor> edges;
    std::optional<std::int32_t> overflowing_atom;
  };

  void order_atoms(FrameList frames);
  void find_edges(FrameList frames, std::int32_t centre, Chunk& chunk) const;
  bool truncate(const Frame& frame, std::vector<Neighbor>& neighbors) const;
  void report_overflow(FrameList frames, std::int32_t centre);
  void feed_edges(std::span<Chunk> chunks);
  void feed_field(FrameList frames, const Field& field, const std::string& presence);

  NeighborRule rule_;
  std::vector<std::string> type_names_;
  std::vector<Field> fields_;
  std::vector<std::string> presence_inputs_;
  Overflow overflow_;
  bool warned_ = false;

  Feeds feeds_;
  std::vector<NeighborSearch> searches_;        // [frame]
  std::vector<std::int32_t> first_atom_;        // [frame], in the given order.
  std::vector<Atom> atoms_;                     // In the batch's order.
  std::vector<std::int32_t> place_;             // [atom as given], its position in the batch.
  std::vector<std::int64_t> next_, next_edge_;  // [type], for sorting by counting.
  std::vector<Chunk> chunks_;
};

}  // namespace deepwell
