#pragma once

#include "deepwell/base/files.h"
#include "deepwell/nn/serialization.h"

// A .dw file is a safetensors file whose metadata holds the format version, the configuration and a
// checksum. docs/formats.md has the layout.

namespace deepwell {

/// Covers the text, and each array's path, type and bytes.
std::string checksum(std::string_view config, const State& state);

/// Passes on the bytes, part by part.
void write_dw(const Record& record, FunctionRef<void(std::string_view)> write);
void write_dw(const Path& path, const Record& record);

/// Throws if the bytes are cut off, damaged, or of a newer format version.
Record parse_dw(std::string_view bytes);

/// Whether a file that starts with these bytes, nine or more, is a safetensors file.
bool looks_like_dw(std::string_view start);

}  // namespace deepwell
