#pragma once

#include <nlohmann/json.hpp>

#include "deepwell/base/files.h"
#include "deepwell/base/function_ref.h"
#include "deepwell/base/options.h"

namespace deepwell {

/// JSON, with comments allowed. Throws if a key is repeated, unless it starts with an underscore,
/// or if objects nest more than 64 deep.
Json parse_json(std::string_view text);

/// YAML as the JSON that it stands for, under the same rules. `on_object` may change or replace
/// each object as soon as it is complete.
Json parse_yaml(const std::string& text, FunctionRef<void(Json&)> on_object = [](Json&) {});

/// A file named *.yaml or *.yml is read as YAML, and any other as JSON.
Json read_config(const Path& path);

}  // namespace deepwell
