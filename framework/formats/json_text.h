#pragma once

#include <nlohmann/json.hpp>
#include <set>

#include "deepwell/base/options.h"

namespace deepwell {

constexpr int kMaxJsonDepth = 64;

/// JSON, with comments allowed. Throws if a key is repeated, unless it starts with an underscore,
/// or if objects nest too deep.
Json parse_json(std::string_view text);

/// Those two rules, for readers of other syntaxes.
void check_new_key(std::set<std::string>& seen, const std::string& key);
void check_depth(int depth);

}  // namespace deepwell
