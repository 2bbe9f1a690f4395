#pragma once

#include <cstdint>
#include <vector>

namespace deepwell {

/// Numbers from a file, whatever type they had there.
struct NumericArray {
  std::vector<std::int64_t> shape;
  std::vector<double> values;  // The last axis varies fastest.
};

}  // namespace deepwell
