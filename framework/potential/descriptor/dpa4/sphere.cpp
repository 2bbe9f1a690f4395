#include "deepwell/potential/descriptor/dpa4/sphere.h"

#include <cmath>
#include <complex>
#include <numbers>
#include <utility>

namespace deepwell::dpa4 {
namespace {

/// The Legendre function of a degree and an order, in Schmidt's normalisation, over sin^order.
double legendre(std::int64_t degree, std::int64_t order, double z) {
  double value = 1;
  for (std::int64_t step = 2; step <= order; ++step) {
    value *= std::sqrt(1 - 0.5 / static_cast<double>(step));
  }
  double before = 0;
  for (std::int64_t l = order; l < degree; ++l) {
    const double next =
        static_cast<double>(2 * l + 1) * z * value - std::sqrt(l * l - order * order) * before;
    before = std::exchange(value, next / std::sqrt((l + 1) * (l + 1) - order * order));
  }
  return value;
}

}  // namespace

std::vector<double> harmonics(std::int64_t degree, const Vector3& point) {
  std::vector<double> values(2 * degree + 1);
  std::complex<double> phase = 1;
  for (std::int64_t order = 0; order <= degree; ++order) {
    const double height = legendre(degree, order, point[2]);
    values[degree - order] = height * phase.imag();
    values[degree + order] = height * phase.real();
    phase *= std::complex(point[0], point[1]);
  }
  return values;
}

// Gauss and Legendre's rule in z, times equal steps in the azimuth.
std::vector<SpherePoint> sphere_quadrature(std::int64_t degree) {
  const std::int64_t rings = degree / 2 + 1;
  const auto ring_count = static_cast<double>(rings);
  const auto step_count = static_cast<double>(degree + 1);
  const auto slope = [&](double z) {
    return ring_count * (legendre(rings - 1, 0, z) - z * legendre(rings, 0, z)) / (1 - z * z);
  };
  std::vector<SpherePoint> rule;
  rule.reserve(rings * (degree + 1));
  for (std::int64_t ring = 0; ring < rings; ++ring) {
    double z = std::cos(std::numbers::pi * (static_cast<double>(ring) + 0.75) / (ring_count + 0.5));
    for (int newton = 0; newton < 8; ++newton) z -= legendre(rings, 0, z) / slope(z);
    const double radius = std::sqrt(1 - z * z);
    const double weight = 1 / (std::pow(radius * slope(z), 2) * step_count);
    for (std::int64_t step = 0; step <= degree; ++step) {
      const double azimuth = 2 * std::numbers::pi * static_cast<double>(step) / step_count;
      rule.push_back({{radius * std::cos(azimuth), radius * std::sin(azimuth), z}, weight});
    }
  }
  return rule;
}

}  // namespace deepwell::dpa4
