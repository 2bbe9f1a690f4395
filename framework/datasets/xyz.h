#pragma once

#include <span>
#include <string>
#include <string_view>

#include "deepwell/atoms/frame.h"
#include "deepwell/base/files.h"

namespace deepwell {

/// The frames of a plain or extended XYZ file, with those of `fields` that each one has. Elements
/// are numbered as they first appear. `name` names the system and stands for the file in messages.
System parse_xyz(std::string_view text, const std::string& name, std::span<const Field> fields);

/// The same from a file, which is never in memory as a whole.
System read_xyz_file(const Path& file, std::span<const Field> fields);

}  // namespace deepwell
