#include "deepwell/potential/descriptor/dpa4/wigner.h"

#include <algorithm>
#include <cmath>

#include "deepwell/graph/ops.h"
#include "deepwell/potential/descriptor/dpa4/sphere.h"

namespace deepwell::dpa4 {
namespace {

Tensor unit_vector(int axis) {
  const Array vector(DType::float64, {1, 3});
  vector.as<double>()[axis] = 1;
  return constant(vector, /*weak=*/true);
}

/// [3 (2l - 1), 2l + 1]: the part of degree l in a coordinate times a harmonic of degree l - 1.
Tensor gaunt_matrix(std::int64_t l) {
  const Array matrix(DType::float64, {3 * (2 * l - 1), 2 * l + 1});
  for (const auto& [point, weight] : sphere_quadrature(2 * l)) {
    const std::vector<double> lower = harmonics(l - 1, point);
    const std::vector<double> upper = harmonics(l, point);
    double* entry = matrix.as<double>().data();
    for (const double coordinate : point) {
      for (const double from : lower) {
        const double factor = static_cast<double>(2 * l + 1) * weight * coordinate * from;
        for (const double to : upper) *entry++ += factor * to;
      }
    }
  }
  return constant(matrix, /*weak=*/true);
}

}  // namespace

// Duff and others, Journal of Computer Graphics Techniques 6, 1 (2017).
Axes Axes::around(const Tensor& z) {
  const Tensor height = slice(z, 1, 2, 3);
  const Tensor side = 1 - 2 * cast(height < 0, z.dtype());
  const Tensor halfway = (z + side * unit_vector(2)) / (side + height);
  return {unit_vector(0) - side * slice(z, 1, 0, 1) * halfway,
          side * unit_vector(1) - slice(z, 1, 1, 2) * halfway, z};
}

Axes Axes::rolled(const Tensor& angle) const {
  return {cos(angle) * x + sin(angle) * y, cos(angle) * y - sin(angle) * x, z};
}

// Row m expands the frame's own harmonic m in the common ones. So the recurrences of the harmonics
// hold for the rows, with a product by a coordinate along one of the frame's axes.
WignerRows::WignerRows(const Axes& axes, std::int64_t degree, std::int64_t order) {
  const Extent& frames = axes.z.extent(0);
  rows_[{0, 0}] = full({axes.z.dtype(), {frames, 1}}, 1);
  for (std::int64_t l = 1; l <= degree; ++l) {
    const Tensor gaunt = gaunt_matrix(l);
    const auto times = [&](const Tensor& axis, std::int64_t m, double scale) {
      if (l == 1) return matmul(axis, gaunt * scale);
      const Tensor products = column(axis) * reshape((*this)(l - 1, m), {frames, 1, 2 * l - 1});
      return matmul(reshape(products, {frames, 3 * (2 * l - 1)}), gaunt * scale);
    };
    const auto odd = static_cast<double>(2 * l - 1);
    for (std::int64_t m = -std::min(l - 1, order); m <= std::min(l - 1, order); ++m) {
      rows_[{l, m}] = times(axes.z, m, odd / std::sqrt(l * l - m * m));
    }
    if (l > order) continue;
    const double scale = std::sqrt(odd / (odd + 1));
    rows_[{l, l}] =
        l == 1 ? times(axes.x, 0, 1) : times(axes.x, l - 1, scale) - times(axes.y, 1 - l, scale);
    rows_[{l, -l}] =
        l == 1 ? times(axes.y, 0, 1) : times(axes.y, l - 1, scale) + times(axes.x, 1 - l, scale);
  }
}

Tensor WignerRows::joined(std::int64_t degree, std::int64_t m) const {
  Tensors parts;
  parts.reserve(degree + 1);
  for (std::int64_t l = std::abs(m); l <= degree; ++l) parts.push_back((*this)(l, m));
  return pad(concatenate(parts, 1), 1, m * m, 0);
}

}  // namespace deepwell::dpa4
