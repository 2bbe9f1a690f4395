#include "deepwell/train/averages.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "deepwell/graph/ops.h"

namespace deepwell {

WeightAverage::WeightAverage(const std::vector<NamedVariable>& parameters, double decay)
    : parameters_(parameters), update_(Tensors{}, start(decay)) {}

std::vector<Update> WeightAverage::start(double decay) {
  std::vector<Update> updates;
  updates.reserve(parameters_.size());
  for (const auto& [path, weight] : parameters_) {
    const Tensor average = variable(averages_[path] = stored_array(weight).clone());
    updates.push_back({average, average + (1 - decay) * (weight - average)});
  }
  return updates;
}

void WeightAverage::swap() {
  for (const auto& [path, weight] : parameters_)
    std::ranges::swap_ranges(stored_array(weight).bytes(), averages_.at(path).bytes());
}

void WeightAverage::apply_during(FunctionRef<void()> action) {
  swap();
  try {
    action();
  } catch (...) {
    swap();
    throw;
  }
  swap();
}

void ErrorAverage::add(const Errors& errors) {
  const std::span<double> sums = sums_.as<double>();
  for (std::size_t row = 0; row <= errors.columns.size(); ++row) {
    const double error = row == 0 ? errors.total : errors.columns[row - 1];
    if (std::isnan(error)) continue;
    sums[2 * row] += error;
    ++sums[2 * row + 1];
  }
}

Errors ErrorAverage::take() {
  const std::span<double> sums = sums_.as<double>();
  const auto mean = [&](std::size_t at) {
    return sums[at + 1] > 0 ? sums[at] / sums[at + 1] : std::numeric_limits<double>::quiet_NaN();
  };
  Errors errors{mean(0), {}};
  for (std::size_t at = 2; at < sums.size(); at += 2) errors.columns.push_back(mean(at));
  std::ranges::fill(sums, 0);
  return errors;
}

}  // namespace deepwell
