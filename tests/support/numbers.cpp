#include "support/numbers.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace deepwell::testing {

double max_difference(std::span<const double> a, std::span<const double> b) {
  if (a.size() != b.size()) return std::numeric_limits<double>::infinity();
  double largest = 0;
  for (std::size_t at = 0; at < a.size(); ++at) {
    const double difference = std::abs(a[at] - b[at]);
    if (std::isnan(difference)) return difference;
    largest = std::max(largest, difference);
  }
  return largest;
}

double max_difference(const Array& a, const Array& b) {
  return max_difference(a.to_vector(), b.to_vector());
}

Array random_array(Rng& rng, const Dims& dims, double low, double high) {
  Array array(DType::float64, dims);
  for (double& value : array.as<double>()) value = rng.uniform(low, high);
  return array;
}

Array random_index(Rng& rng, std::int64_t length, std::int64_t bound) {
  Array index(DType::int32, {length});
  for (std::int32_t& entry : index.as<std::int32_t>())
    entry = static_cast<std::int32_t>(rng.below(bound));
  return index;
}

}  // namespace deepwell::testing
