#pragma once

#include <span>
#include <string>
#include <vector>

#include "deepwell/atoms/frame.h"

namespace deepwell {

/// Reads every system at or below `location`: a deepmd/npy or deepmd/raw folder (mixed-type too),
/// an LMDB, a folder that holds such folders at any depth, an HDF5 file (`file.hdf5` or
/// `file.hdf5#/group`) or an extended XYZ file. Systems come sorted by path. Of the labels and
/// extra inputs, only `fields` are read. Throws if there is no system.
std::vector<System> read_systems(const std::string& location, std::span<const Field> fields);

/// The elements that the systems name, in order of first appearance. Empty if none names any.
std::vector<std::string> joint_type_map(std::span<const System> systems);

/// Renumbers the system's types to follow `type_map`, by name. A system without names keeps its
/// numbers, which must fit. Throws if an atom is of an element that `type_map` lacks.
void apply_type_map(System& system, const std::vector<std::string>& type_map);

}  // namespace deepwell
