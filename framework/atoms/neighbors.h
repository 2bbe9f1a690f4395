#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "deepwell/atoms/frame.h"

namespace deepwell {

class ImageGrid;

struct Neighbor {
  Vector3 vector;     // From the centre to this image of the neighbour, Å.
  double distance;    // Å
  std::int32_t atom;  // Position in the frame. The centre's own images are neighbours too.
};

/// Finds the neighbours of the atoms of one frame at a time, in time linear in their number.
/// One search can serve frame after frame, and then reuses its memory.
class NeighborSearch {
 public:
  NeighborSearch();
  NeighborSearch(NeighborSearch&&) noexcept;
  NeighborSearch& operator=(NeighborSearch&&) noexcept;
  ~NeighborSearch();

  /// Sorts the frame's atoms into bins. Throws, naming the frame, if its geometry is unusable.
  void prepare(const Frame& frame, double cutoff);

  /// Appends the atoms and images at most `cutoff` from `centre`, in an order that depends on the
  /// frame alone. Throws, naming the frame and both atoms, if two real ones coincide.
  /// Several threads may call this at once.
  void find(std::int32_t centre, std::vector<Neighbor>& found) const;

  /// For a search that tests the distances elsewhere: the images, and where an atom is among them.
  const ImageGrid& grid() const;
  const Vector3& position(std::int32_t centre) const;

 private:
  struct Bins;
  std::unique_ptr<Bins> bins_;
};

}  // namespace deepwell
