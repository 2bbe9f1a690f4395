#include "deepwell/train/soap.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "deepwell/graph/ops.h"
#include "deepwell/graph/orthonormal.h"

namespace deepwell {
namespace {

/// The share of the summed images that outlives a renewal.
constexpr double kKeptImage = 0.5;

/// The share of the first basis in each renewal. It stands in while there is no gradient, and keeps
/// every entry within the iteration's reach.
constexpr double kSeed = 1e-16;

struct Side {
  Tensor basis, image;  // [matrix, vector, entry]
  Tensor start;         // [vector, entry]
};

/// The unit vectors, if there is room for all. Fewer would miss a gradient that is zero in their
/// entries, so those are cosine waves.
Array first_basis(std::int64_t rank, std::int64_t length) {
  const Array basis(DType::float64, {rank, length});
  if (rank == length) {
    for (std::int64_t at = 0; at < length; ++at) basis.as<double>()[at * length + at] = 1;
    return basis.converted(DType::float32);
  }
  const auto size = static_cast<double>(length);
  for (std::int64_t wave = 0; wave < rank; ++wave) {
    for (std::int64_t at = 0; at < length; ++at) {
      const double phase = std::numbers::pi * static_cast<double>(wave * (2 * at + 1)) / (2 * size);
      basis.as<double>()[wave * length + at] =
          std::sqrt((wave == 0 ? 1 : 2) / size) * std::cos(phase);
    }
  }
  return basis.converted(DType::float32);
}

/// Returns the overlaps of the new basis with the old: [matrix, new vector, old vector].
Tensor renew(OptimizerStep& step, const Side& side) {
  const Tensor basis = orthonormal_rows(side.image + kSeed * side.start);
  Tensor overlaps = matmul(basis, side.basis, {.b = true});
  step.renewals.push_back({side.basis, basis});
  step.renewals.push_back({side.image, kKeptImage * matmul(overlaps, side.image)});
  return overlaps;
}

Tensor rotated(const Tensor& left, const Tensor& matrices, const Tensor& right) {
  return matmul(matmul(left, matrices), right, {.b = true});
}

}  // namespace

bool SoapSettings::renews_after(std::int64_t step) const {
  return step % precondition_frequency == 0 ||
         (step < precondition_frequency && std::has_single_bit(static_cast<std::uint64_t>(step)));
}

std::int64_t soap_grain(const std::string& path, const Dims& dims) {
  if (dims.rank() < 2 || dims.count() == 0 || holds_vectors(path)) return 1;
  return dims.count(dims.rank() - 2);
}

void add_soap(OptimizerStep& step, const Trained& parameter, const SoapSettings& settings,
              const Adam& adam, double decay) {
  const std::int64_t size = soap_grain(parameter.path, parameter.dims);
  if (size == 1) return adam.update(step, parameter, 0);
  const std::int64_t columns = parameter.dims[parameter.dims.rank() - 1];
  const std::int64_t rows = size / columns;
  const std::int64_t count = parameter.dims.count() / size;
  const std::int64_t first = parameter.own.begin / size;
  const std::int64_t own = parameter.own.size() / size;

  // The result is only a direction, for which float32 is ample.
  const auto remember = [&](const std::string& name, const Array& each) {
    const std::int64_t height = each.dims()[0];
    const std::int64_t width = each.dims()[1];
    const Array all(DType::float32, {count, height, width});
    for (std::int64_t matrix = 0; matrix < count; ++matrix)
      all.view(each.dims(), matrix * each.size()).assign(each);
    const Stretch stretch{first * each.size(), (first + own) * each.size()};
    return step.remember(name + "." + parameter.path, all, stretch, {own, height, width});
  };
  const auto side = [&](const std::string& name, std::int64_t length) {
    const Array start = first_basis(std::min(length, settings.precondition_rank), length);
    return Side{remember(name + "_basis", start),
                remember(name + "_image", Array(DType::float32, start.dims())), constant(start)};
  };
  const Side left = side("left", rows);
  const Side right = side("right", columns);
  const Array blank(DType::float32, {left.basis.extent(1).value(), right.basis.extent(1).value()});
  const Adam::Moments moments{remember("rotated_mean", blank),
                              remember("rotated_mean_square", blank)};
  if (own == 0) return;

  const Tensor gradient = reshape(cast(parameter.gradient, DType::float32), {own, rows, columns});
  const Tensor half_turned = matmul(left.basis, gradient);
  const Tensor turned = matmul(half_turned, right.basis, {.b = true});
  step.updates.push_back({left.image, left.image + matmul(half_turned, gradient, {.b = true})});
  step.updates.push_back({right.image, right.image + matmul(turned, half_turned, {.a = true})});
  const Tensor direction =
      matmul(left.basis, matmul(adam.direction(step, moments, turned), right.basis), {.a = true});
  adam.move(step, parameter.weight, reshape(direction, parameter.weight.shape()), decay);

  const Tensor left_turn = renew(step, left);
  const Tensor right_turn = renew(step, right);
  step.renewals.push_back({moments.mean, rotated(left_turn, moments.mean, right_turn)});
  step.renewals.push_back(
      {moments.mean_square, rotated(square(left_turn), moments.mean_square, square(right_turn))});
}

}  // namespace deepwell
