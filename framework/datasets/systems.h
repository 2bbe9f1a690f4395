#pragma once

#include <span>
#include <string>
#include <vector>

#include "deepwell/datasets/type_maps.h"

namespace deepwell {

/// Reads every system at or below `location`: a deepmd/npy or deepmd/raw folder (mixed-type too),
/// an LMDB, a folder that holds such folders at any depth, an HDF5 file (`file.hdf5` or
/// `file.hdf5#/group`) or an extended XYZ file. Systems come sorted by path. Of the labels and
/// extra inputs, only `fields` are read. Throws if there is no system.
std::vector<System> read_systems(const std::string& location, std::span<const Field> fields);

/// Whether the file or folder that `location` names is there.
bool location_exists(const std::string& location);

}  // namespace deepwell
