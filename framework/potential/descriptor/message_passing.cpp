#include "deepwell/potential/descriptor/message_passing.h"

#include <cmath>

namespace deepwell {

void UpdateSettings::declare(Options& options) {
  options("update_style", update_style,
          "How n updates are added. res_avg: all is divided by √(n + 1). res_incr: the updates are "
          "divided by √n. res_residual: each has a learned scale.");
  options.check_one_of("update_style", update_style, {"res_avg", "res_incr", "res_residual"});
  options("update_residual", update_residual, "The size of those scales in a new model.");
  options("update_residual_init", update_residual_init,
          "Whether that size is a deviation (norm) or their value (const).");
  options.check_one_of("update_residual_init", update_residual_init, {"norm", "const"});
}

Residual::Residual(const UpdateSettings& settings, std::int64_t width, std::int64_t update_count,
                   Initializer& initializer)
    : style_(settings.update_style) {
  while (style_ == "res_residual" && std::ssize(scales_) < update_count) {
    scales_.push_back(settings.update_residual_init == "const"
                          ? initializer.filled({width}, settings.update_residual)
                          : initializer.normal({width}, 0, settings.update_residual));
  }
}

Tensor Residual::step(const Tensor& x, std::size_t index, const Tensor& update) const {
  return x + cast(scales_.at(index).value(), x.dtype()) * update;
}

Tensor Residual::operator()(const Tensor& x, const Tensors& updates) const {
  const auto count = static_cast<double>(updates.size());
  const double share = style_ == "res_incr" ? 1 / std::sqrt(count) : 1;
  Tensor total = x;
  for (std::size_t index = 0; index < updates.size(); ++index) {
    total = scales_.empty() ? total + share * updates[index] : step(total, index, updates[index]);
  }
  return style_ == "res_avg" ? total * (1 / std::sqrt(count + 1)) : total;
}

void Residual::visit(Visitor& visitor) {
  for (std::size_t index = 0; index < scales_.size(); ++index) {
    visitor(std::to_string(index), scales_[index]);
  }
}

Tensor DirectionalSums::moments(const Tensor& features) const {
  return segment_outer(directions, features, edges.centre, edges.batch.atoms) * scale;
}

Tensor DirectionalSums::invariants(const Tensor& features, std::int64_t axes) const {
  const Tensor sums = moments(features);
  return reshape(matmul(slice(sums, 2, 0, axes) * (1.0 / 3), sums, {.a = true}),
                 {edges.batch.atoms, features.extent(1) * axes});
}

}  // namespace deepwell
