#pragma once

#include "deepwell/nn/activation.h"
#include "deepwell/potential/descriptor/dpa4/grid.h"

namespace deepwell::dpa4 {

/// Two linear layers around a product on a grid, or around gates that the scalars open. A new one
/// gives zero.
class FeedForward final : public Module {
 public:
  struct Layout {
    std::int64_t degree, channels, hidden;
    std::optional<GridNetwork::Layout> grid;
    /// Without a grid: whether the gates have channels of their own, and what the scalars go
    /// through.
    bool glu;
    Activation activation;
  };

  FeedForward(const Layout& layout, Initializer& initializer);

  /// The degrees of the result up to `degree`.
  Features operator()(const Features& x, std::int64_t degree) const;
  void visit(Visitor& visitor) override;

 private:
  Features multiplied(const GridNetwork& grid, const Features& x, std::int64_t degree) const;
  Features gated(const Features& x) const;

  Layout layout_;
  DegreeLinear first_, second_;
  std::optional<GridNetwork> grid_;
  std::optional<Parameter> gate_;  // [hidden, (degree from 1, hidden)]
};

/// The product on a grid of what an atom has received with what it had.
class MessageProduct final : public Module {
 public:
  MessageProduct(const GridNetwork::Layout& layout, std::int64_t width, std::int64_t foci,
                 Initializer& initializer);

  /// Both have the channels of one focus.
  Features operator()(const Features& message, const Features& own, Share focus) const;
  void visit(Visitor& visitor) override;

 private:
  GridNetwork grid_;
  std::optional<DegreeLinear> expand_, contract_;  // On the rotations only.
  Parameter scale_;                                // [focus, width]
};

}  // namespace deepwell::dpa4
