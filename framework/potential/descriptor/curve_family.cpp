#include "deepwell/potential/descriptor/curve_family.h"

#include "deepwell/base/error.h"
#include "deepwell/graph/ops.h"
#include "deepwell/graph/scope.h"

namespace deepwell {

QuinticTables::QuinticTables(std::int64_t family, std::int64_t pieces, std::int64_t width,
                             DType dtype)
    : grid_(Parameter::buffer(Array(DType::float64, {family, columns}))),
      coefficients_(Parameter::buffer(Array(dtype, {family, pieces, kCoefficients, width}))) {
  for (std::int64_t member = 0; member < family; ++member) {
    for (const Column step : {fine_step, coarse_step}) {
      grid().as<double>()[member * columns + step] = 1;
    }
  }
}

Tensor QuinticTables::operator()(const Tensor& x, const Tensor& member) const {
  const Tensor index = member.defined() ? member : zeros({x.extent(0)}, DType::int32);
  const Tensor grids = gather(grid_.value(), index);
  const auto at = [&](Column which) { return slice(grids, 1, which, which + 1); };
  const Tensor inside = clamp(x, at(low), at(high));
  const auto by_zone = [&](const Tensor& first, const Tensor& second, const Tensor& third) {
    return select(inside < at(fine_low), first, select(inside < at(fine_high), second, third));
  };
  const Tensor offset = inside - by_zone(at(low), at(fine_low), at(fine_high));
  const Tensor step = by_zone(at(coarse_step), at(fine_step), at(coarse_step));
  const Tensor first = by_zone(0, at(first_of_zone_1), at(first_of_zone_2));
  const Tensor piece = minimum(first + floor(offset / step), at(last_piece));
  const Tensor t = offset - (piece - first) * step;

  // Each power of t, continued by its tangent past the ends.
  const Tensor beyond = x - inside;
  Tensor power = full(t.type(), 1);
  Tensors basis{power};
  for (std::int64_t degree = 1; degree < kCoefficients; ++degree) {
    basis.push_back(power * (t + degree * beyond));
    power = power * t;
  }
  const Tensor stored = coefficients_.value();
  const Extent& pieces = stored.extent(1);
  return segment_matmul(
      cast(concatenate(basis, 1), stored.dtype()),
      reshape(stored, {stored.extent(0) * pieces, kCoefficients, stored.extent(3)}),
      index * pieces.value() + reshape(cast(piece, DType::int32), index.shape()));
}

void QuinticTables::visit(Visitor& visitor) {
  visitor("grid", grid_);
  visitor("coefficients", coefficients_);
}

CurveFamily::CurveFamily(const MlpSettings& settings, const MlpShape& shape,
                         std::optional<std::int64_t> compressed_pieces, Initializer& initializer) {
  if (!compressed_pieces) {
    networks_.emplace(settings, shape, initializer);
    return;
  }
  if (shape.inputs != 1) throw Error("only an embedding of one number can be compressed");
  tables_.emplace(shape.family, *compressed_pieces, settings.neuron.back(), initializer.dtype());
}

Tensor CurveFamily::operator()(const Tensor& x, const Tensor& member) const {
  const Scope scope("embedding");
  return networks_ ? (*networks_)(x, member) : (*tables_)(x, member);
}

void CurveFamily::visit(Visitor& visitor) {
  networks_ ? networks_->visit(visitor) : tables_->visit(visitor);
}

}  // namespace deepwell
