#include "deepwell/atoms/cell.h"

#include <Eigen/Geometry>
#include <Eigen/LU>
#include <cmath>

#include "deepwell/atoms/lattice.h"

namespace deepwell {

double Cell::volume() const {
  const auto vector = [&](int axis) { return Eigen::Vector3d(vectors[axis].data()); };
  return std::abs(vector(0).dot(vector(1).cross(vector(2))));
}

Vector3 Cell::wrapped(const Vector3& position) const {
  // Vectors that are not periodic may be zero, and the reduced cell replaces them.
  const Cell full = periodic[0] && periodic[1] && periodic[2] ? *this : reduce_lattice(*this);
  Eigen::Matrix3d columns;
  for (int axis = 0; axis < 3; ++axis)
    columns.col(axis) = Eigen::Vector3d(full.vectors[axis].data());
  Eigen::Vector3d inside(position.data());
  const Eigen::Vector3d fraction = columns.inverse() * inside;
  for (int axis = 0; axis < 3; ++axis) {
    if (full.periodic[axis]) inside -= std::floor(fraction(axis)) * columns.col(axis);
  }
  return {inside(0), inside(1), inside(2)};
}

}  // namespace deepwell
