#pragma once

#include <set>

#include "deepwell/potential/model.h"

// How a model starts from one that is trained already.

namespace deepwell {

/// The same settings for other elements. What they say by type moves with its element. A new
/// element gets as many slots as the most that any had.
ModelSettings with_type_map(const ModelSettings& settings,
                            const std::vector<std::string>& type_map);

/// Whether an option holds something for each type, or lists types.
bool is_by_type(std::string_view key);

/// Copies into `heir` each array of `source` whose path starts with `prefix` and that it has a
/// place for. Rows that belong to types go by the elements' names, and those of new elements stay
/// as they are. Returns the paths of the arrays that were overwritten wholly.
std::set<std::string> inherit(Model& heir, Model& source, std::string_view prefix = "");

}  // namespace deepwell
