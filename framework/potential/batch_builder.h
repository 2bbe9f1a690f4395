#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "deepwell/potential/device_search.h"

namespace deepwell {

/// What to do about an atom with more neighbours than slots.
enum class Overflow : std::uint8_t { warn_once, fail };

/// The warning that neighbours are dropped. It and its copies give it once between them.
class TruncationNotice {
 public:
  void give(std::string_view fact) const;

 private:
  std::shared_ptr<std::atomic<bool>> given_ = std::make_shared<std::atomic<bool>>(false);
};

using FrameList = std::span<const Frame* const>;

/// Cuts the list into consecutive batches, each as short as it can be with at least `atoms` atoms.
std::vector<FrameList> in_batches(FrameList frames, std::int64_t atoms);

/// A larger set of atoms, among which a frame's atoms stand and have their neighbours.
struct Surroundings {
  std::span<const std::int32_t> types;    // [atom of the set]
  std::span<const std::int32_t> centres;  // [atom of the frame], its position in the set.
  /// [atom of the set]: the atom of the frame that it is an image of, and that its edges lead to.
  /// If there are none, an edge leads past the batch's atoms, by its neighbour's position in the
  /// set.
  std::span<const std::int32_t> originals;
  /// By positions in the set, and within the builder's cutoff.
  Candidates::Search search;
};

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
    TruncationNotice notice;
  };

  /// For the lists that have been asked of `batch` so far.
  BatchBuilder(const Batch& batch, Plan plan);

  /// Lets the device that will run the batches find the edges of whole frames, if it can.
  void search_on(const Backend& backend) { device_search_ = device_search_for(backend); }

  /// The feeds last until the next call.
  Feeds& build(FrameList frames);
  /// The frame gives types and fields alone. It may not have virtual atoms.
  Feeds& build(const Frame& frame, const Surroundings& surroundings);

  /// Of the widest list, Å.
  double cutoff() const { return cutoff_; }

 private:
  using Atom = BinnedFrames::Atom;

  void order_atoms(FrameList frames);
  void feed_fields(FrameList frames);
  /// Appends them to the batch's atoms, and returns the frames that hold them.
  FrameList add_virtual_atoms(FrameList frames);
  void make_lists(FrameList frames);
  Places places_in(std::int32_t frame) const;
  /// The number by which the atom's neighbours, and the user, know it.
  std::int32_t given_number(Atom atom) const;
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
  std::unique_ptr<DeviceSearch> device_search_;

  const Surroundings* surroundings_ = nullptr;  // Those of the present build, if it has any.
  std::vector<std::int32_t> outer_place_;       // [atom of them], if they have originals.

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
