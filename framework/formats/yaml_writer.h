#pragma once

#include <nlohmann/json.hpp>
#include <optional>

#include "deepwell/base/files.h"
#include "deepwell/base/function_ref.h"
#include "deepwell/base/options.h"

namespace deepwell {

/// Gives the value to write in place of another, or nothing to keep that one.
using YamlExpander = FunctionRef<std::optional<Json>(const Json&)>;

/// Replaces the file atomically. Readers of YAML 1.1 and of 1.2 get the same values back.
void write_yaml_file(const Path& path, const Json& root, YamlExpander expand);

}  // namespace deepwell
