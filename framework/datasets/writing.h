#pragma once

#include <span>

#include "deepwell/atoms/frame.h"
#include "deepwell/base/files.h"

namespace deepwell {

enum class DataFormat : std::uint8_t { npy, raw, hdf5, xyz };

/// XYZ or HDF5 if the suffix says so, and otherwise deepmd/npy.
DataFormat format_by_suffix(const Path& path);

/// Throws if write_systems() could not write there.
void check_unused(const Path& path);

/// Writes the frames with those of `fields` that they have, at full precision. The result appears
/// whole or not at all, and replaces nothing.
///
/// In DeePMD-kit's layout, a system is split where frames differ in formula, periodicity or fields,
/// and atoms are reordered where that lets frames of one formula stay together.
void write_systems(const Path& path, DataFormat format, std::span<const System> systems,
                   std::span<const Field> fields);

/// [system]: relative paths that tell the systems apart as their names do, and are safe to create.
/// A lone system gets the last part of its name.
std::vector<Path> relative_names(std::span<const System> systems);

/// "H2O", by the type map's order. Types without names are t0, t1 and so on.
std::string formula(const Frame& frame, const std::vector<std::string>& type_map);

}  // namespace deepwell
