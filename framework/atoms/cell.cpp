#include "deepwell/atoms/cell.h"

#include <Eigen/Geometry>
#include <cmath>

namespace deepwell {

double Cell::volume() const {
  const auto vector = [&](int axis) { return Eigen::Vector3d(vectors[axis].data()); };
  return std::abs(vector(0).dot(vector(1).cross(vector(2))));
}

}  // namespace deepwell
