#pragma once

#include "deepwell/potential/descriptor/dpa4/layers.h"

namespace deepwell::dpa4 {

/// Multiplies functions on the sphere, or on the rotations, point by point.
///
/// A function on the rotations has a coefficient for each entry (m, k) of a Wigner matrix. Those
/// with |k| <= `rolls` are kept, in the order 0, -1, 1, -2 ..., so that degree l of a function is
/// [atom, (m, k), channel]. On the sphere there is only k = 0.
///
/// The quadrature is exact for the product, so the result does not depend on the choice of points.
class Grid {
 public:
  /// Without `rolls`, it is the sphere.
  Grid(std::int64_t degree, std::optional<std::int64_t> rolls);

  /// How many k a degree has.
  std::int64_t columns(std::int64_t l) const { return 2 * std::min(l, rolls_) + 1; }
  /// The degrees of the product up to `degree`.
  Features product(const Features& left, const Features& right, std::int64_t degree) const;

 private:
  std::int64_t rolls_;
  double scale_;
  Tensor values_;   // [point, (l, m, k)]
  Tensor weights_;  // [point, 1]
};

/// A gated product on a Grid, with learned projections before and after it.
class GridNetwork final : public Module {
 public:
  struct Layout {
    std::int64_t degree;
    std::optional<std::int64_t> rolls;
    /// With branches, a router blends that many products. Without, `mlp` doubles the width of one.
    std::int64_t branches = 0;
    bool mlp = false;

    /// How many k the weights have room for.
    std::int64_t columns() const { return 2 * rolls.value_or(0) + 1; }
  };

  /// Features, and for each degree the matrix [channel, (k, width)] that makes a function of them.
  /// They are kept apart, since projecting the matrices costs less than projecting each atom.
  struct Factor {
    Features x;
    Tensors matrices;
  };

  /// Whether both factors come from the same features. An mlp then mixes them.
  enum class Source : std::uint8_t { same, different };

  GridNetwork(const Layout& layout, Source source, std::int64_t width, std::int64_t foci,
              Initializer& initializer);

  /// `scalars` is [atom, 2 width], and steers the gates. Degree l of the result, up to `degree`, is
  /// [atom, 2l + 1, (k, width)].
  Features operator()(const Factor& left, const Factor& right, const Tensor& scalars,
                      std::int64_t degree, Share focus = {}) const;
  void visit(Visitor& visitor) override;

 private:
  Features expand(const Factor& factor, const Factor& first, const Factor& second,
                  const std::optional<Parameter>& projection) const;

  Grid grid_;
  std::int64_t width_, branches_;
  bool mixes_factors_;
  Parameter gate_;  // [2 width, (focus, width)]
  std::optional<Parameter> left_, right_, router_, output_;
};

}  // namespace deepwell::dpa4
