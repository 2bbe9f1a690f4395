#pragma once

#include <memory>

#include "deepwell/potential/list_builder.h"

namespace deepwell {

/// The frames of a batch, once their atoms have been ordered and sorted into bins.
struct BinnedFrames {
  struct Atom {
    std::int32_t frame, index;
  };

  std::span<const Frame* const> frames;
  std::span<const NeighborSearch> searches;  // [frame], or more.
  std::span<const Atom> atoms;               // In the batch's order.
  std::span<const std::int32_t> first_atom;  // [frame], in the given order.
  std::span<const std::int32_t> place;       // [atom as given], its position in the batch.
  std::int64_t type_count;
};

/// Finds a batch's edges on the device that will use them. The host's work is then by atom, and
/// none by edge.
class DeviceSearch {
 public:
  virtual ~DeviceSearch() = default;

  /// Returns false if an atom has more neighbours than a rule has slots, or one that is too close.
  /// The host has to make the lists then: it alone truncates them, and names the atoms at fault.
  virtual bool make_lists(const BinnedFrames& binned, std::span<const NeighborRule> limits,
                          std::span<ListBuilder> lists, Feeds& feeds) = 0;
};

/// Null for the CPU.
#ifdef __EMSCRIPTEN__
inline std::unique_ptr<DeviceSearch> device_search_for(const Backend& /*backend*/) { return {}; }
#else
std::unique_ptr<DeviceSearch> device_search_for(const Backend& backend);
#endif

}  // namespace deepwell
