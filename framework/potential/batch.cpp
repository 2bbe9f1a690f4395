#include "deepwell/potential/batch.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "deepwell/base/error.h"

namespace deepwell {

std::string list_item(std::size_t list, std::string_view item) {
  return fmt::format("{}{}", item, list);
}

Tensor Batch::field(const Field& field) const {
  return input(field.name, DType::float64, {field.per_atom ? atoms : frames, field.width});
}

Tensor Batch::has(const Field& field) const {
  return input(presence_input(field), DType::float64, {frames});
}

std::string presence_input(const Field& field) { return "has_" + field.name; }

Tensor ModelInput::operator()(const Batch& batch) const {
  if (!fallback) return batch.field(field);
  const Tensor given = column(batch.has(field) > 0);
  return select(field.per_atom ? gather(given, batch.atom_frame) : given, batch.field(field),
                constant(Array({field.width}, *fallback)));
}

bool ModelInput::is_in_bounds(const std::vector<double>& values) const {
  for (std::size_t at = 0; !bounds.empty() && at < values.size(); ++at) {
    const auto [low, high] = bounds[at % bounds.size()];
    const double whole = std::floor(values[at]);
    if (whole != values[at] || whole < static_cast<double>(low) ||
        whole > static_cast<double>(high)) {
      return false;
    }
  }
  return true;
}

void ModelInput::check(const Frame& frame) const {
  const std::vector<double>* values = frame.find(field.name);
  if (values == nullptr && !fallback) {
    throw Error("{}: the model needs {}, which is missing", frame.origin, field.name);
  }
  if (values != nullptr && !is_in_bounds(*values)) {
    throw Error("{}: {} is {}, but must be whole numbers within {}", frame.origin, field.name,
                *values, bounds);
  }
}

double deviation_from_sums(double count, double total, double squares, double floor) {
  const double mean = total / count;
  return std::sqrt(std::max(squares / count - mean * mean, floor * floor));
}

}  // namespace deepwell
