#pragma once

#include <span>

#include "deepwell/atoms/frame.h"

// Searches a data set for frames that deserve a look. The systems share one type map.

namespace deepwell::cli {

using FrameSet = std::span<const Frame* const>;

struct ClosePair {
  double distance;  // Å
  const Frame* frame;
  std::int32_t first, second;  // Atoms.
};

struct Contacts {
  /// The closest two atoms for each pair of elements, the closest first.
  std::vector<ClosePair> pairs;
  /// Why no model could evaluate a frame, for each such frame.
  std::vector<std::string> faults;
};
Contacts closest_pairs(FrameSet frames, double within);

struct Outlier {
  const Frame* frame;
  double value;
};

/// Each comes with the farthest out first.
/// eV/atom, from a fit of one energy to each element that outliers do not sway.
std::vector<Outlier> energy_outliers(FrameSet frames, std::int64_t type_count);
/// eV/Å, the largest force of a frame.
std::vector<Outlier> force_outliers(FrameSet frames);
/// eV/Å, the mean force on a frame's atoms, which should vanish.
std::vector<Outlier> drifting_frames(FrameSet frames);

/// Each frame that has the cell and atoms of an earlier one, in any order, after that one.
std::vector<std::pair<const Frame*, const Frame*>> duplicates(FrameSet frames);

}  // namespace deepwell::cli
