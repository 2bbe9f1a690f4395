#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "deepwell/potential/list_builder.h"

namespace deepwell {

/// What to do about an atom with more neighbours than slots.
enum class Overflow : std::uint8_t { warn_once, fail };

using FrameList = std::span<const Frame* const>;

/// Cuts the list into consecutive batches, each as short as it can be with at least `atoms` atoms.
std::vector<FrameList> in_batches(FrameList frames, std::int64_t atoms);

/// Turns frames into the inputs of a Batch. It keeps its memory from batch to batch.
class BatchBuilder {
 public:
  struct Plan {
    Types types;
    /// Fed where frames have them.
    std::vector<Field> fields;
    /// The rules that should lose no neighbour.
    std::vector<NeighborRule> limits;
    Overflow overflow = Overflow::warn_once;
  };

  /// For the lists that have been asked of `batch` so far.
  BatchBuilder(const Batch& batch, Plan plan);

  /// The feeds last until the next call.
  Feeds& build(FrameList frames);

 private:
  struct Atom {
    std::int32_t frame, index;
  };

  void order_atoms(FrameList frames);
  /// Appends them to the batch's atoms, and returns the frames that hold them.
  FrameList add_virtual_atoms(FrameList frames);
  void make_lists(FrameList frames);
  Candidates& candidates_of(FrameList frames, std::int32_t centre) const;
  const NeighborRule* exceeded_limit(Candidates& candidates) const;
  void report_overflow(FrameList frames, std::int32_t centre);
  void feed_field(FrameList frames, const Field& field, const std::string& presence);

  Plan plan_;
  std::vector<double> virtual_scales_;
  Types list_types_;  // With the virtual ones, if there are any.
  std::vector<ListBuilder> lists_;
  double cutoff_ = 0;
  std::vector<std::string> presence_inputs_;
  bool warned_ = false;

  Feeds feeds_;
  std::vector<Frame> doubled_;
  std::vector<const Frame*> doubled_list_;
  std::vector<NeighborSearch> searches_;  // [frame]
  std::vector<std::int32_t> first_atom_;  // [frame], in the given order.
  std::vector<Atom> atoms_;               // In the batch's order.
  std::vector<std::int32_t> place_;       // [atom as given], its position in the batch.
  std::vector<std::int64_t> next_;        // [type], for sorting by counting.
  std::vector<std::optional<std::int32_t>> overflowing_;  // [chunk], its first such atom.
};

}  // namespace deepwell
