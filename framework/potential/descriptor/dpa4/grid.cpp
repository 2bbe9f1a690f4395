#include "deepwell/potential/descriptor/dpa4/grid.h"

#include <cmath>
#include <numbers>

#include "deepwell/nn/activation.h"
#include "deepwell/potential/descriptor/dpa4/sphere.h"
#include "deepwell/potential/descriptor/dpa4/wigner.h"

namespace deepwell::dpa4 {

Grid::Grid(std::int64_t degree, std::optional<std::int64_t> rolls)
    : rolls_(rolls.value_or(0)), scale_(rolls ? 1 : 1 / std::sqrt(degree + 1)) {
  // A coefficient of a product is the mean of three functions.
  const std::vector<SpherePoint> rule = sphere_quadrature(3 * degree);
  const std::int64_t turns = 3 * rolls_ + 1;
  const std::int64_t points = std::ssize(rule) * turns;
  const Array directions(DType::float64, {points, 3});
  const Array angles(DType::float64, {points, 1});
  const Array weights(DType::float64, {points, 1});
  for (std::int64_t at = 0; at < points; ++at) {
    const double step = 1 / static_cast<double>(turns);
    std::ranges::copy(rule[at / turns].point, &directions.as<double>()[3 * at]);
    angles.as<double>()[at] = 2 * std::numbers::pi * step * static_cast<double>(at % turns);
    weights.as<double>()[at] = rule[at / turns].weight * step;
  }
  weights_ = constant(weights);

  const WignerRows rows(Axes::around(constant(directions)).rolled(constant(angles)), degree,
                        rolls_);
  Tensors by_degree(degree + 1);
  for (std::int64_t l = 0; l <= degree; ++l) {
    Tensors by_roll(columns(l));
    for (std::int64_t at = 0; at < columns(l); ++at) {
      by_roll[at] = column(rows(l, at % 2 == 0 ? at / 2 : -(at + 1) / 2));
    }
    by_degree[l] = reshape(concatenate(by_roll, 2), {points, (2 * l + 1) * columns(l)});
  }
  values_ = concatenate(by_degree, 1);
}

Features Grid::product(const Features& left, const Features& right, std::int64_t degree) const {
  if (degree == 0) {  // The functions are orthogonal, so the mean of a product needs no points.
    Tensor total = 0;
    for (std::int64_t l = 0; l <= top_degree(left); ++l) {
      const double norm = scale_ / static_cast<double>(2 * l + 1);
      total = total + sum(left[l] * right[l], 1, Axis::keep) * norm;
    }
    return {total};
  }
  const DType dtype = left[0].dtype();
  const Tensor values = cast(values_, dtype);
  const Tensor at_points =
      matmul(values, concatenate(left, 1)) * matmul(values, concatenate(right, 1));
  const Tensor means = matmul(cast(transpose(values_ * weights_, {1, 0}), dtype), at_points);
  Features result(degree + 1);
  for (std::int64_t l = 0, end = 0; l <= degree; ++l) {
    const std::int64_t begin = std::exchange(end, end + (2 * l + 1) * columns(l));
    result[l] = slice(means, 1, begin, end) * (scale_ * static_cast<double>(2 * l + 1));
  }
  return result;
}

GridNetwork::GridNetwork(const Layout& layout, Source source, std::int64_t width, std::int64_t foci,
                         Initializer& initializer)
    : grid_(layout.degree, layout.rolls),
      width_(width),
      branches_(layout.branches),
      mixes_factors_(layout.mlp && branches_ == 0 && source == Source::same),
      gate_(faint_weights({2 * width, foci * width}, initializer)) {
  if (branches_ == 0 && !layout.mlp) return;
  const Dims projection{mixes_factors_ ? 2 * width : width,
                        (branches_ > 0 ? branches_ : 2) * width};
  left_ = uniform_weights(projection, initializer);
  right_ = uniform_weights(projection, initializer);
  if (branches_ > 0) router_ = uniform_weights({2 * width, branches_}, initializer);
  output_ = uniform_weights({branches_ > 0 ? width : 2 * width, width}, initializer);
}

Features GridNetwork::expand(const Factor& factor, const Factor& first, const Factor& second,
                             const std::optional<Parameter>& projection) const {
  Features function = factor.x;
  for (std::int64_t l = 0; l <= top_degree(function); ++l) {
    const Extent& channels = factor.x[l].extent(2);
    const std::int64_t columns = grid_.columns(l);
    const auto kept = [&](const Factor& source) {
      return reshape(slice(source.matrices[l], 1, 0, columns * width_),
                     {channels * columns, width_});
    };
    Tensor matrix = mixes_factors_ ? concatenate({kept(first), kept(second)}, 1) : kept(factor);
    if (projection) matrix = matmul(matrix, projection->value());
    const Extent width = matrix.extent(1);
    function[l] = reshape(matmul(factor.x[l], reshape(matrix, {channels, width * columns})),
                          {factor.x[l].extent(0), (2 * l + 1) * columns, width});
  }
  return function;
}

Features GridNetwork::operator()(const Factor& left, const Factor& right, const Tensor& scalars,
                                 std::int64_t degree, Share focus) const {
  const Extent& atoms = scalars.extent(0);
  const Tensor gate = for_each_row(sigmoid(matmul(scalars, focus.of(gate_.value(), 1))));
  const Tensor route = router_ ? softmax(matmul(scalars, router_->value())) : Tensor();
  Features result =
      grid_.product(expand(left, left, right, left_), expand(right, left, right, right_), degree);
  for (std::int64_t l = 0; l <= degree; ++l) {
    Tensor y = result[l];
    if (branches_ > 1) {
      y = reshape(y, {atoms, y.extent(1), branches_, width_});
      y = sum(y * reshape(route, {atoms, 1, branches_, 1}), 2);
    }
    if (output_) y = matmul(y, output_->value());
    result[l] = reshape(y * gate, {atoms, 2 * l + 1, grid_.columns(l) * width_});
  }
  return added(result,
               {for_each_row(silu(Share{0, 2}.of(scalars, 1)) * Share{1, 2}.of(scalars, 1))});
}

void GridNetwork::visit(Visitor& visitor) {
  visitor("scalar_gate.weight", gate_);
  visitor("grid_op.left_proj.weight", left_);
  visitor("grid_op.right_proj.weight", right_);
  visitor("grid_op.router.weight", router_);
  visitor("grid_op.out_proj.weight", output_);
}

}  // namespace deepwell::dpa4
