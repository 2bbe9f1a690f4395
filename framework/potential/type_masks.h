#pragma once

#include <vector>

#include "deepwell/base/options.h"
#include "deepwell/graph/tensor.h"

namespace deepwell {

/// [type]: whether the type is listed. Throws, naming `option`, if a listed one does not exist.
std::vector<bool> listed_types(const Integers& list, std::int64_t type_count,
                               std::string_view option);

/// [type, type]: whether the pair is listed, in either order. Empty if none is.
std::vector<bool> listed_pairs(const std::vector<Integers>& list, std::int64_t type_count,
                               std::string_view option);

/// `rows`, [row, width], with zeros wherever listed[index[row]].
Tensor zero_where_listed(const Tensor& rows, const std::vector<bool>& listed, const Tensor& index);

}  // namespace deepwell
