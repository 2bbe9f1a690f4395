#include "deepwell/potential/descriptor/dpa4/layers.h"

#include <cmath>

namespace deepwell::dpa4 {
namespace {

Tensor mean_along(const Tensor& x, int axis) {
  return sum(x, axis, Axis::keep) * (1 / static_cast<double>(x.extent(axis).value()));
}

}  // namespace

Features added(Features x, const Features& change) {
  for (std::size_t l = 0; l < change.size(); ++l) x[l] = x[l] + change[l];
  return x;
}

Tensor scalars_of(const Features& x) { return flat_rows(x[0]); }

Tensor flat_rows(const Tensor& x) {
  return reshape(x, {x.extent(0), x.shape().part(1, x.rank()).count()});
}

Tensor for_each_row(const Tensor& x) { return reshape(x, {x.extent(0), 1, x.extent(1)}); }

Tensor Share::of(const Tensor& x, int axis) const {
  const std::int64_t length = x.extent(axis).value() / count;
  return count == 1 ? x : slice(x, axis, index * length, (index + 1) * length);
}

Features Share::of_channels(Features x) const {
  for (Tensor& part : x) part = of(part, 2);
  return x;
}

Tensor identity_matrix(std::int64_t size) {
  const Array matrix(DType::float64, {size, size});
  for (std::int64_t at = 0; at < size; ++at) matrix.as<double>()[at * (size + 1)] = 1;
  return constant(matrix, /*weak=*/true);
}

Tensor rms_normalized(const Tensor& x, const Tensor& scale) {
  return x * (1 / sqrt(mean_along(square(x), -1) + kEpsilon)) * scale;
}

Tensor softmax(const Tensor& x) {
  const Tensor weights = exp(x - stop_gradient(max(x, -1, Axis::keep)));
  return weights / sum(weights, -1, Axis::keep);
}

Parameter balanced_weights(const Dims& dims, Initializer& initializer) {
  return initializer.normal(dims, 0, 1 / std::sqrt(dims[dims.rank() - 2] + dims[dims.rank() - 1]));
}

Parameter uniform_weights(const Dims& dims, Initializer& initializer) {
  const double bound = 1 / std::sqrt(dims[dims.rank() - 2]);
  return initializer.uniform(dims, -bound, bound);
}

Tensor DegreeLinear::matrix(std::int64_t degree) const {
  const Tensor weight = weight_.value();
  return reshape(slice(weight, 0, degree, degree + 1), weight.shape().part(1, 3));
}

Features DegreeLinear::operator()(Features x) const {
  for (std::int64_t l = 0; l <= top_degree(x); ++l) {
    x[l] = matmul(x[l], slice(matrix(l), 0, 0, x[l].extent(2).value()));
  }
  return x;
}

EquivariantNorm::EquivariantNorm(std::int64_t degree, std::int64_t channels, double epsilon,
                                 const Initializer& initializer)
    : epsilon_(epsilon),
      scale_(initializer.filled({degree + 1, 1, channels}, 1)),
      bias_(initializer.filled({1, channels}, 0)) {}

Features EquivariantNorm::operator()(Features x) const {
  x[0] = x[0] - mean_along(x[0], 2);
  Tensor squares = 0;
  for (const Tensor& part : x) squares = squares + mean_along(square(part), 1);
  const Tensor factor = 1 / sqrt(mean_along(squares, 2) / static_cast<double>(x.size()) + epsilon_);
  for (std::int64_t l = 0; l <= top_degree(x); ++l) {
    x[l] = x[l] * (factor * slice(scale_.value(), 0, l, l + 1));
  }
  x[0] = x[0] + bias_.value();
  return x;
}

void EquivariantNorm::visit(Visitor& visitor) {
  visitor("adam_scale", scale_);
  visitor("bias", bias_);
}

}  // namespace deepwell::dpa4
