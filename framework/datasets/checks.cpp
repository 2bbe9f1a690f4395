#include "deepwell/datasets/checks.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "deepwell/base/error.h"

namespace deepwell::datasets {
namespace {

bool all_finite(std::span<const double> values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

void check_cell(const Cell& cell) {
  for (int axis = 0; axis < 3; ++axis) {
    if (!all_finite(cell.vectors[axis])) throw Error("the box is not finite");
    if (cell.periodic[axis] && cell.vectors[axis] == Vector3{}) {
      throw Error(
          "the box is periodic along vector {}, which is zero; mark data without a box by a nopbc "
          "file, or in XYZ by pbc=\"F F F\"",
          "abc"[axis]);
    }
  }
}

}  // namespace

void check_frame(const Frame& frame) {
  within(frame.origin, [&] {
    if (frame.size() == 0) throw Error("there are no atoms");
    check_cell(frame.cell);
    for (std::int64_t atom = 0; atom < frame.size(); ++atom) {
      if (!all_finite(frame.positions[atom])) {
        throw Error("the coordinates of atom {} are not finite", atom);
      }
    }
    for (const auto& [name, values] : frame.fields) {
      if (!all_finite(values)) throw Error("{} is not finite", name);
    }
  });
}

void check_type_count(std::size_t count) {
  if (std::cmp_greater(count, kMaxTypes)) throw Error("there are more than {} types", kMaxTypes);
}

}  // namespace deepwell::datasets
