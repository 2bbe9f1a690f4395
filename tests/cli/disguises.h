#pragma once

#include <span>

#include "deepwell/atoms/frame.h"
#include "deepwell/base/random.h"
#include "support/files.h"

// Random ways to say the same thing: other geometries with the same labels, and other files with
// the same frames.

namespace deepwell::testing {

/// Repeats, skews, turns over, unwraps and reorders a frame, each by chance. Its energy per atom,
/// its forces and its virial per atom stay right.
void disguise(Frame& frame, Rng& rng);

/// Write frames in one of the ways that people save them. The first returns the text of a file.
std::string xyz_as_saved(std::span<const Frame> frames, const std::vector<std::string>& type_map,
                         Rng& rng);
/// A mixed-type system, with a set for each frame. The frames are all periodic, or all not.
void write_deepmd_as_saved(const ScratchFolder& root, const Path& system,
                           std::span<const Frame> frames, const std::vector<std::string>& type_map,
                           Rng& rng);

}  // namespace deepwell::testing
