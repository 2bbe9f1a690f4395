#include "deepwell/nn/hooks.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "deepwell/base/error.h"
#include "deepwell/graph/ops.h"
#include "deepwell/runtime/program.h"

namespace deepwell {
namespace {

/// Far below any weight's length. It keeps derivatives finite for weights that start at zero.
constexpr double kLeastLength = 1e-12;

/// Enough for the largest singular value of a typical weight to 1e-3 or better.
constexpr int kFirstIterations = 100;

Tensor as_matrices(const Tensor& value) {
  return value.rank() >= 2 ? value : reshape(value, {value.shape().count(), 1});
}

/// [..., 1, outputs]
Tensor column_lengths(const Tensor& matrices) {
  return sqrt(maximum(sum(square(matrices), -2, Axis::keep), kLeastLength * kLeastLength));
}

Dims matrix_dims(const Array& value, int axis, std::int64_t length) {
  if (value.dims().rank() < 2) throw Error("a low rank needs matrices, not {}", value.dims());
  return Shape(value.dims()).with(axis, length).dims();
}

/// With the dtype of the value that it goes with.
Parameter like(const Array& value, const Parameter& parameter) {
  return Parameter(parameter.array().converted(value.dtype()));
}

}  // namespace

LowRank::LowRank(const Array& value, std::int64_t rank, double alpha, Initializer& initializer)
    : down(like(value, initializer.normal(matrix_dims(value, -1, rank), 0, 1 / std::sqrt(rank)))),
      up(Array(value.dtype(), matrix_dims(value, -2, rank))),
      scale(alpha / static_cast<double>(rank)) {}

Tensor LowRank::operator()(const Tensor& value) const {
  return value + matmul(down.value(), scale * up.value());
}

void LowRank::visit(Visitor& visitor) {
  visitor("down", down);
  visitor("up", up);
}

WeightNorm::WeightNorm(const Array& value)
    : magnitude(evaluate_on_cpu(column_lengths(as_matrices(variable(value))))) {}

Tensor WeightNorm::operator()(const Tensor& value) const {
  const Tensor matrices = as_matrices(value);
  return reshape(matrices * (magnitude.value() / column_lengths(matrices)), value.shape());
}

void DecomposedLowRank::visit(Visitor& visitor) {
  direction.visit(visitor);
  length.visit(visitor);
}

SpectralNorm::SpectralNorm(const Array& value, double norm, Initializer& initializer)
    : norm(norm),
      singular_vector(Parameter::buffer(Array())),
      iterations(Parameter::buffer(Array::scalar(std::int64_t{0}))) {
  const Shape shape = as_matrices(variable(value)).shape();
  singular_vector.replace(initializer.normal(shape.with(-2, shape[-1]).with(-1, 1).dims(), 0, 1)
                              .array()
                              .converted(DType::float64));
  Program iterate({}, advance(variable(value)), cpu_backend());
  for (int done = 0; done < kFirstIterations; ++done) iterate.run();
}

// At the singular vector v, |W v| is the singular value, and has its gradient.
Tensor SpectralNorm::operator()(const Tensor& value) const {
  const Tensor matrices = as_matrices(value);
  const Tensor image = matmul(matrices, cast(singular_vector.value(), value.dtype()));
  return reshape(matrices * (norm / column_lengths(image)), value.shape());
}

std::vector<Update> SpectralNorm::advance(const Tensor& value) const {
  const Tensor matrices = cast(as_matrices(value), DType::float64);
  const Tensor& vector = singular_vector.stored();
  const Tensor next = matmul(matrices, matmul(matrices, vector), {.a = true});
  const Tensor length = column_lengths(next);
  // A matrix of zeros has no direction to offer.
  const Tensor turned =
      select(length > kLeastLength, next / length, vector / column_lengths(vector));
  return {{vector, turned}, {iterations.stored(), iterations.stored() + 1}};
}

void SpectralNorm::visit(Visitor& visitor) {
  visitor("singular_vector", singular_vector);
  visitor("iterations", iterations);
}

PruningMask::PruningMask(const Array& value, double sparsity)
    : mask(Parameter::buffer(Array(DType::boolean, value.dims()))) {
  const std::vector<double> entries = value.to_vector();
  const std::int64_t size = value.dims().count(std::max(0, value.dims().rank() - 2));
  const auto pruned = static_cast<std::int64_t>(std::round(sparsity * static_cast<double>(size)));
  std::vector<std::int64_t> order(size);
  for (std::int64_t first = 0; first < value.size(); first += size) {
    std::iota(order.begin(), order.end(), first);
    std::ranges::stable_sort(order, {}, [&](std::int64_t at) { return std::abs(entries[at]); });
    for (std::int64_t rank = pruned; rank < size; ++rank)
      mask.array().as<bool>()[order[rank]] = true;
  }
}

Tensor PruningMask::operator()(const Tensor& value) const { return select(mask.value(), value, 0); }

}  // namespace deepwell
