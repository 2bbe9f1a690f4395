#pragma once

#include "deepwell/atoms/domain.h"

namespace deepwell {

/// The neighbours of atoms that move a little at a time. It lists all within the cutoff plus a
/// skin, and so serves until some atom has moved by half of the skin.
class SkinList {
 public:
  /// Both in Å.
  SkinList(double cutoff, double skin) : cutoff_(cutoff), skin_(skin) {}

  /// The frame's atoms, their images as ghosts, and the list. It lasts until the next call.
  const Domain& update(const Frame& frame);

  /// How often it has searched.
  std::int64_t searches() const { return searches_; }

 private:
  bool serves(const Frame& frame) const;
  void add_images(const Frame& frame);
  void search();

  double cutoff_, skin_;
  std::int64_t searches_ = 0;
  Frame searched_;  // As it was at the last search. Without atoms if that failed.

  Domain domain_;
  std::vector<std::int32_t> sources_;  // [atom of the domain], the frame's atom that it shows.
  std::vector<Vector3> shifts_;        // [atom of the domain], from that one, Å.
  std::vector<std::int32_t> counts_, entries_;
  std::vector<const std::int32_t*> starts_;
};

}  // namespace deepwell
