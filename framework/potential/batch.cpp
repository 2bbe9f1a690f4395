#include "deepwell/potential/batch.h"

#include <algorithm>
#include <cmath>

namespace deepwell {

Tensor Batch::field(const Field& field) const {
  return input(field.name, DType::float64, {field.per_atom ? atoms : frames, field.width});
}

Tensor Batch::has(const Field& field) const {
  return input(presence_input(field), DType::float64, {frames});
}

std::string presence_input(const Field& field) { return "has_" + field.name; }

double deviation_from_sums(double count, double total, double squares, double floor) {
  const double mean = total / count;
  return std::sqrt(std::max(squares / count - mean * mean, floor * floor));
}

}  // namespace deepwell
