#include "deepwell/train/soap.h"

#include <algorithm>
#include <bit>

#include "deepwell/graph/ops.h"
#include "deepwell/graph/orthonormal.h"

namespace deepwell {
namespace {

/// The share of the summed images that outlives a renewal.
constexpr double kKeptImage = 0.5;

/// [matrix, vector, entry] each.
struct Side {
  Tensor basis, image;
};

/// Returns the overlaps of the new basis with the old: [matrix, new vector, old vector].
Tensor renew(OptimizerStep& step, const Side& side) {
  const Tensor basis = orthonormal_rows(side.image);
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
  const auto remember = [&](const std::string& name, std::int64_t height, std::int64_t width,
                            float diagonal = 0) {
    const Array initial(DType::float32, {count, height, width});
    for (std::int64_t row = 0; diagonal != 0 && row < count * height; ++row)
      initial.as<float>()[row * width + row % height] = diagonal;
    const Stretch stretch{first * height * width, (first + own) * height * width};
    return step.remember(name + "." + parameter.path, initial, stretch, {own, height, width});
  };
  const auto side = [&](const std::string& name, std::int64_t length) {
    const std::int64_t rank = std::min(length, settings.precondition_rank);
    return Side{remember(name + "_basis", rank, length, 1),
                remember(name + "_image", rank, length)};
  };
  const Side left = side("left", rows);
  const Side right = side("right", columns);
  const std::int64_t height = left.basis.extent(1).value();
  const std::int64_t width = right.basis.extent(1).value();
  const Adam::Moments moments{remember("rotated_mean", height, width),
                              remember("rotated_mean_square", height, width)};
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
