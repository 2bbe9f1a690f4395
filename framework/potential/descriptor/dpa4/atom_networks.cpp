#include "deepwell/potential/descriptor/dpa4/atom_networks.h"

namespace deepwell::dpa4 {
namespace {

std::int64_t inner_width(const FeedForward::Layout& layout) {
  return layout.hidden * (layout.grid ? layout.grid->columns() : 1);
}

}  // namespace

FeedForward::FeedForward(const Layout& layout, Initializer& initializer)
    : layout_(layout),
      first_(balanced_weights({layout.degree + 1, layout.channels,
                               inner_width(layout) * (layout.grid || layout.glu ? 2 : 1)},
                              initializer)),
      second_(initializer.filled({layout.degree + 1, inner_width(layout), layout.channels}, 0)) {
  if (layout.grid) {
    grid_.emplace(*layout.grid, GridNetwork::Source::same, layout.hidden, 1, initializer);
  } else if (layout.degree > 0) {
    gate_ = faint_weights({layout.hidden, layout.degree * layout.hidden}, initializer);
  }
}

Features FeedForward::operator()(const Features& x, std::int64_t degree) const {
  return second_(grid_ ? multiplied(*grid_, x, degree) : gated(up_to(x, degree)));
}

Features FeedForward::multiplied(const GridNetwork& grid, const Features& x,
                                 std::int64_t degree) const {
  const auto half = [&](std::int64_t index) {
    GridNetwork::Factor factor{x, Tensors(x.size())};
    for (std::int64_t l = 0; l <= top_degree(x); ++l) {
      factor.matrices[l] = Share{index, 2}.of(first_.matrix(l), 1);
    }
    return factor;
  };
  const GridNetwork::Factor left = half(0);
  const GridNetwork::Factor right = half(1);
  const Tensor to_scalars = concatenate({slice(left.matrices[0], 1, 0, layout_.hidden),
                                         slice(right.matrices[0], 1, 0, layout_.hidden)},
                                        1);
  return grid(left, right, matmul(scalars_of(x), to_scalars), degree);
}

Features FeedForward::gated(const Features& x) const {
  const std::int64_t halves = layout_.glu ? 2 : 1;
  const Features both = first_(x);
  const Tensor source = Share{halves - 1, halves}.of(both[0], 2);
  Features y = Share{0, halves}.of_channels(both);
  y[0] = layout_.glu ? y[0] * layout_.activation(source) : layout_.activation(source);
  for (std::int64_t l = 1; gate_ && l <= top_degree(x); ++l) {
    y[l] = y[l] * sigmoid(matmul(source, Share{l - 1, layout_.degree}.of(gate_->value(), 1)));
  }
  return y;
}

void FeedForward::visit(Visitor& visitor) {
  visitor("so3_linear_1", first_);
  visitor("act", grid_);
  visitor("act.gate_linear.weight", gate_);
  visitor("so3_linear_2", second_);
}

MessageProduct::MessageProduct(const GridNetwork::Layout& layout, std::int64_t width,
                               std::int64_t foci, Initializer& initializer)
    : grid_(layout, GridNetwork::Source::different, width, foci, initializer),
      scale_(initializer.filled({foci, width}, 1e-3)) {
  if (!layout.rolls) return;
  const std::int64_t expanded = layout.columns() * width;
  expand_.emplace(uniform_weights({layout.degree + 1, width, expanded}, initializer));
  contract_.emplace(uniform_weights({layout.degree + 1, expanded, width}, initializer));
}

Features MessageProduct::operator()(const Features& message, const Features& own,
                                    Share focus) const {
  Tensors matrices(own.size());
  for (std::int64_t l = 0; l <= top_degree(own); ++l) {
    matrices[l] = expand_ ? expand_->matrix(l) : identity_matrix(own[0].extent(2).value());
  }
  Features y =
      grid_({message, matrices}, {own, matrices},
            concatenate({scalars_of(message), scalars_of(own)}, 1), top_degree(own), focus);
  if (contract_) y = (*contract_)(y);
  for (Tensor& part : y) part = part * focus.of(scale_.value(), 0);
  return y;
}

void MessageProduct::visit(Visitor& visitor) {
  grid_.visit(visitor);
  visitor("frame_expand", expand_);
  visitor("frame_contract", contract_);
  visitor("residual_scale", scale_);
}

}  // namespace deepwell::dpa4
