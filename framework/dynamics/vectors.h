#pragma once

#include <Eigen/Core>
#include <vector>

#include "deepwell/atoms/cell.h"

// Views of the atoms' numbers, for this layer's sources alone.

namespace deepwell {

inline Eigen::Map<Eigen::Vector3d> view(Vector3& vector) {
  return Eigen::Map<Eigen::Vector3d>(vector.data());
}
inline Eigen::Map<const Eigen::Vector3d> view(const Vector3& vector) {
  return Eigen::Map<const Eigen::Vector3d>(vector.data());
}

/// [3, atom]. There must be an atom.
inline Eigen::Map<Eigen::Matrix3Xd> columns(std::vector<Vector3>& vectors) {
  return {vectors[0].data(), 3, std::ssize(vectors)};
}
inline Eigen::Map<Eigen::Matrix3Xd> columns(std::vector<double>& numbers) {
  return {numbers.data(), 3, std::ssize(numbers) / 3};
}
inline Eigen::Map<const Eigen::Matrix3Xd> columns(const std::vector<double>& numbers) {
  return {numbers.data(), 3, std::ssize(numbers) / 3};
}

}  // namespace deepwell
