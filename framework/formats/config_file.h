#pragma once

#include "deepwell/base/files.h"
#include "deepwell/base/function_ref.h"
#include "deepwell/formats/json_text.h"

namespace deepwell {

/// YAML as the JSON that it stands for, under the rules of parse_json(). `on_object` may change or
/// replace each object as soon as it is complete.
Json parse_yaml(const std::string& text, FunctionRef<void(Json&)> on_object = [](Json&) {});

/// A file named *.yaml or *.yml is read as YAML, and any other as JSON.
Json read_config(const Path& path);

}  // namespace deepwell
