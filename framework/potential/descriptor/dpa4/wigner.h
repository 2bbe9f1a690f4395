#pragma once

#include <map>
#include <utility>

#include "deepwell/graph/tensor.h"

namespace deepwell::dpa4 {

/// Right-handed frames. Each axis is [frame, 3].
struct Axes {
  Tensor x, y, z;

  /// Frames with given z axes. Their roll jumps at the equator, which nothing that is symmetric
  /// about z can tell. On either side they are smooth, at the poles too.
  static Axes around(const Tensor& z);
  /// The same frames, turned about z by angles [frame, 1].
  Axes rolled(const Tensor& angle) const;
};

/// The rows |m| <= `order` of the Wigner matrices up to `degree`, which take coefficients of
/// harmonics() into each frame.
class WignerRows {
 public:
  WignerRows(const Axes& axes, std::int64_t degree, std::int64_t order);

  /// [frame, 2l + 1]. Row 0 is the harmonics of the z axis.
  const Tensor& operator()(std::int64_t l, std::int64_t m) const { return rows_.at({l, m}); }
  /// [frame, (degree + 1)²]: row m of each degree in turn, and zeros for those that have none.
  Tensor joined(std::int64_t degree, std::int64_t m) const;

 private:
  std::map<std::pair<std::int64_t, std::int64_t>, Tensor> rows_;
};

}  // namespace deepwell::dpa4
