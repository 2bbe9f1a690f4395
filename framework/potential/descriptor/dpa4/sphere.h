#pragma once

#include <cstdint>
#include <vector>

#include "deepwell/atoms/cell.h"

namespace deepwell::dpa4 {

/// The real spherical harmonics of one degree l at a unit vector, for m = -l ... l. Negative m have
/// the sines. Their squares add up to 1, and those of degree 1 are y, z and x.
std::vector<double> harmonics(std::int64_t degree, const Vector3& point);

struct SpherePoint {
  Vector3 point;
  double weight;
};

/// A rule that gives the exact mean, over the unit sphere, of any polynomial up to a degree.
std::vector<SpherePoint> sphere_quadrature(std::int64_t degree);

}  // namespace deepwell::dpa4
