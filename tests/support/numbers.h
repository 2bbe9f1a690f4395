#pragma once

#include <span>

#include "deepwell/base/random.h"
#include "deepwell/graph/array.h"

namespace deepwell::testing {

/// The largest absolute difference. NaN if there is one, and infinite if the sizes differ.
double max_difference(std::span<const double> a, std::span<const double> b);
double max_difference(const Array& a, const Array& b);

/// Uniform in [low, high).
Array random_array(Rng& rng, const Dims& dims, double low = -1, double high = 1);

/// int32, each below `bound`.
Array random_index(Rng& rng, std::int64_t length, std::int64_t bound);

}  // namespace deepwell::testing
