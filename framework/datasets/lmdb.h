#pragma once

#include <span>

#include "deepwell/atoms/frame.h"
#include "deepwell/base/files.h"

namespace deepwell::datasets {

bool is_lmdb(const Path& file);

/// Reads DeePMD-kit's frames from an LMDB file, which messages call `name`. The systems are those
/// that its metadata numbers or, failing that, one for each number of atoms.
std::vector<System> read_lmdb(const Path& file, const std::string& name,
                              std::span<const Field> fields);

}  // namespace deepwell::datasets
