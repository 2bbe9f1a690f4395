#include "deepwell/potential/deviation.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace deepwell {
namespace {

/// Where all models agree on nothing, the ratio is 0 and not 0 / 0.
double over_level(double deviation, double length, std::optional<double> level) {
  return level && deviation > 0 ? deviation / (length + *level) : deviation;
}

double centre_of(const Opinions& opinions, std::span<const double> label, std::size_t at) {
  if (!label.empty()) return label[at];
  // About the first, so that equal opinions give exactly their own value.
  double shift = 0;
  for (const auto& values : opinions) shift += values[at] - opinions[0][at];
  return opinions[0][at] + shift / static_cast<double>(opinions.size());
}

}  // namespace

std::vector<double> deviations(const Opinions& opinions, std::int64_t width,
                               std::optional<double> relative, std::span<const double> label) {
  std::vector<double> rows(opinions.at(0).size() / width);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    double squares = 0;
    double squared_length = 0;
    for (std::size_t at = row * width; at < (row + 1) * width; ++at) {
      const double centre = centre_of(opinions, label, at);
      squared_length += centre * centre;
      for (const auto& values : opinions) squares += (values[at] - centre) * (values[at] - centre);
    }
    rows[row] = over_level(std::sqrt(squares / static_cast<double>(opinions.size())),
                           std::sqrt(squared_length), relative);
  }
  return rows;
}

Extremes force_extremes(std::span<const double> atom_deviations) {
  if (atom_deviations.empty()) return {};
  const auto [smallest, largest] = std::ranges::minmax(atom_deviations);
  const double sum = std::accumulate(atom_deviations.begin(), atom_deviations.end(), 0.0);
  return {largest, smallest, sum / static_cast<double>(atom_deviations.size())};
}

Extremes virial_extremes(const Opinions& virials, std::int64_t atoms,
                         std::optional<double> relative, std::span<const double> label) {
  const auto count = static_cast<double>(std::max<std::int64_t>(atoms, 1));
  double squared_length = 0;
  for (std::size_t at = 0; at < 9; ++at)
    squared_length += std::pow(centre_of(virials, label, at), 2);

  std::vector<double> components = deviations(virials, 1, {}, label);
  double squares = 0;
  for (double& component : components) {
    component = over_level(component / count, std::sqrt(squared_length) / count, relative);
    squares += component * component;
  }
  const auto [smallest, largest] = std::ranges::minmax(components);
  return {largest, smallest, std::sqrt(squares) / 3};
}

std::string deviation_header(std::span<const std::string> further) {
  std::string line = fmt::format("# {:10}", "step");
  for (const char quantity : {'v', 'f'}) {
    for (const char* extreme : {"max", "min", "avg"}) {
      line += fmt::format("{:19}", fmt::format("{}_devi_{}", extreme, quantity));
    }
  }
  return line + fmt::format("{:19}\n", fmt::join(further, ""));
}

std::string deviation_row(std::int64_t step, const Extremes& virial, const Extremes& force,
                          std::span<const double> further) {
  std::string line = fmt::format("{:12}", step);  // Without the >, a nan would touch its neighbour.
  for (const auto& [largest, smallest, average] : {virial, force}) {
    line += fmt::format("{:>19.6e}{:>19.6e}{:>19.6e}", largest, smallest, average);
  }
  return line + fmt::format("{:>19.6e}\n", fmt::join(further, ""));
}

}  // namespace deepwell
