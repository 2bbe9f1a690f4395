#include "deepwell/potential/atomic/pair_spline.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "deepwell/base/error.h"
#include "deepwell/base/log.h"

namespace deepwell {
namespace {

using Column = std::vector<double>;
using Cubic = std::array<double, 4>;

/// How far a distance may be from its place on the grid, in spacings. Files round them.
constexpr double kGridTolerance = 0.01;

/// The cubic with these values and slopes at t = 0 and t = 1.
Cubic hermite(double first, double last, double first_slope, double last_slope) {
  return {2 * (first - last) + first_slope + last_slope,
          3 * (last - first) - 2 * first_slope - last_slope, first_slope, first};
}

std::vector<Column> columns_of(const Array& table) {
  std::vector<Column> columns(table.dims()[1]);
  std::size_t at = 0;
  for (const double value : table.as<double>()) columns[at++ % columns.size()].push_back(value);
  return columns;
}

std::int64_t count_types(std::int64_t columns) {
  std::int64_t types = 1;
  while (1 + types * (types + 1) / 2 < columns) ++types;
  if (1 + types * (types + 1) / 2 != columns) {
    throw Error(
        "it has {} columns, but needs one for the distance and one for each pair of types: 2, 4, "
        "7, 11 and so on",
        columns);
  }
  return types;
}

void check_grid(const Column& distances) {
  const double spacing = distances[1] - distances[0];
  if (distances[0] < 0 || spacing <= 0) {
    throw Error("its distances must rise from 0 or more, but start with {} and {}", distances[0],
                distances[1]);
  }
  for (std::size_t row = 0; row < distances.size(); ++row) {
    const double expected = distances[0] + static_cast<double>(row) * spacing;
    if (std::abs(distances[row] - expected) > kGridTolerance * spacing) {
      throw Error(
          "its distances must be evenly spaced, but row {} has {}, where the first two imply "
          "{:.8g}. If they are rounded, write more digits",
          row + 1, distances[row], expected);
    }
  }
}

/// Adds rows. Energies that do not end at zero fall to it along one cubic, by the last grid point
/// before the cutoff if there is room for that.
void extend(std::vector<Column>& columns, std::int64_t rows) {
  Column& distances = columns[0];
  const std::size_t given = distances.size();
  const double spacing = distances[1] - distances[0];
  const double last = distances.back();
  for (std::int64_t row = 1; row <= rows; ++row) {
    distances.push_back(last + spacing * static_cast<double>(row));
  }
  const auto energies = std::span(columns).subspan(1);
  const bool ends_at_zero =
      std::ranges::all_of(energies, [](const Column& column) { return column.back() == 0; });
  if (!ends_at_zero && distances.back() / spacing - last / spacing >= 2) distances.pop_back();

  const double width = distances.back() - last;
  for (Column& column : energies) {
    // DeePMD-kit takes the last difference for the slope, without dividing it by the spacing.
    const double slope = ends_at_zero ? 0 : column[given - 1] - column[given - 2];
    const Cubic tail = hermite(column.back(), 0, slope * width, 0);
    for (std::size_t row = given; row < distances.size(); ++row) {
      const double t = (distances[row] - last) / width;
      column.push_back(((tail[0] * t + tail[1]) * t + tail[2]) * t + tail[3]);
    }
  }
}

/// The slopes at the knots that make the curvature continuous, with 0 at both ends. The equations
/// are tridiagonal, and are solved by elimination.
Column knot_slopes(const Column& x, const Column& y) {
  Column slopes(x.size());
  Column next_factor(x.size());
  for (std::size_t knot = 1; knot + 1 < x.size(); ++knot) {
    const double left = x[knot] - x[knot - 1];
    const double right = x[knot + 1] - x[knot];
    const double target =
        3 * (right * (y[knot] - y[knot - 1]) / left + left * (y[knot + 1] - y[knot]) / right);
    const double pivot = 2 * (left + right) - right * next_factor[knot - 1];
    next_factor[knot] = left / pivot;
    slopes[knot] = (target - right * slopes[knot - 1]) / pivot;
  }
  for (std::size_t knot = x.size() - 2; knot > 0; --knot) {
    slopes[knot] -= next_factor[knot] * slopes[knot + 1];
  }
  return slopes;
}

std::span<double> piece_of(const Array& coefficients, std::int64_t first, std::int64_t second,
                           std::int64_t piece) {
  const Dims& dims = coefficients.dims();
  return coefficients.as<double>().subspan(((first * dims[1] + second) * dims[2] + piece) * 4, 4);
}

}  // namespace

PairSpline fit_pair_spline(const Array& table, double cutoff) {
  if (table.dims()[0] < 2) throw Error("it needs at least 2 rows, but has {}", table.dims()[0]);
  const std::int64_t types = count_types(table.dims()[1]);
  std::vector<Column> columns = columns_of(table);
  const Column& distances = columns[0];
  check_grid(distances);
  const double start = distances[0];
  const double spacing = distances[1] - start;
  if (cutoff <= start) throw Error("it starts at {} Å, but the cutoff is {} Å", start, cutoff);

  const double needed = std::ceil(cutoff / spacing - start / spacing);
  const auto given = static_cast<double>(distances.size() - 1);
  if (std::max(needed, given) * static_cast<double>(types * types) > kMaxSplinePieces) {
    throw Error("a spacing of {} Å is too fine for {} types and a cutoff of {} Å", spacing, types,
                cutoff);
  }
  if (cutoff > distances.back() && needed > given) {
    extend(columns, static_cast<std::int64_t>(needed - given));
  } else if (const auto row = static_cast<std::size_t>(std::min(needed, given));
             std::ranges::any_of(std::span(columns).subspan(1),
                                 [&](const Column& column) { return column[row] != 0; })) {
    log_warning("a pair table is not zero at its cutoff of {} Å, so the energy jumps there",
                cutoff);
  }

  const std::int64_t pieces = std::ssize(distances) - 1;
  const Array coefficients(DType::float64, {types, types, pieces, 4});
  auto energies = columns.begin();
  for (std::int64_t first = 0; first < types; ++first) {
    for (std::int64_t second = first; second < types; ++second) {
      const Column& values = *++energies;
      const Column slopes = knot_slopes(distances, values);
      for (std::int64_t piece = 0; piece < pieces; ++piece) {
        const Cubic cubic = hermite(values[piece], values[piece + 1], slopes[piece] * spacing,
                                    slopes[piece + 1] * spacing);
        std::ranges::copy(cubic, piece_of(coefficients, first, second, piece).begin());
        std::ranges::copy(cubic, piece_of(coefficients, second, first, piece).begin());
      }
    }
  }
  return {Array({2}, std::vector{start, spacing}), coefficients};
}

Array sample_knots(const PairSpline& spline) {
  const std::int64_t types = spline.coefficients.dims()[0];
  const std::int64_t pieces = spline.coefficients.dims()[2];
  const auto grid = spline.grid.as<double>();
  Array table(DType::float64, {pieces + 1, 1 + types * (types + 1) / 2});
  auto next = table.as<double>().begin();
  for (std::int64_t knot = 0; knot <= pieces; ++knot) {
    *next++ = grid[0] + static_cast<double>(knot) * grid[1];
    for (std::int64_t first = 0; first < types; ++first) {
      for (std::int64_t second = first; second < types; ++second) {
        const auto cubic = piece_of(spline.coefficients, first, second, std::min(knot, pieces - 1));
        *next++ = knot < pieces ? cubic[3] : std::accumulate(cubic.begin(), cubic.end(), 0.0);
      }
    }
  }
  return table;
}

}  // namespace deepwell
