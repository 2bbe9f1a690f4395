#pragma once

#include "deepwell/nn/initializer.h"
#include "deepwell/potential/edges.h"

// What the layers of DPA-2 and DPA-3 share.

namespace deepwell {

struct UpdateSettings {
  std::string update_style;
  double update_residual;
  std::string update_residual_init;

  void declare(Options& options);
};

/// How a layer adds its updates to a representation.
class Residual final : public Module {
 public:
  Residual(const UpdateSettings& settings, std::int64_t width, std::int64_t update_count,
           Initializer& initializer);

  Tensor operator()(const Tensor& x, const Tensors& updates) const;
  /// x plus one update alone, the `index`-th. It needs learned scales.
  Tensor step(const Tensor& x, std::size_t index, const Tensor& update) const;

  void visit(Visitor& visitor) override;

 private:
  std::string style_;
  std::vector<Parameter> scales_;  // [width] for each update, under res_residual.
};

/// Sums over an atom's edges of their directions times their features.
struct DirectionalSums {
  const Edges& edges;
  Tensor directions;  // [edge, 3], with any weight.
  Tensor scale;       // A number, or [atom, 1, 1].

  /// [atom, 3, channel], from [edge, channel].
  Tensor moments(const Tensor& features) const;
  /// [atom, axes * channel]: the mean products of those moments' first channels with all of them.
  Tensor invariants(const Tensor& features, std::int64_t axes) const;
};

}  // namespace deepwell
