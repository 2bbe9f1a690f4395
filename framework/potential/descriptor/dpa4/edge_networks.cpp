#include "deepwell/potential/descriptor/dpa4/edge_networks.h"

#include <cmath>

namespace deepwell::dpa4 {
namespace {

std::int64_t signs(std::int64_t m) { return m == 0 ? 1 : 2; }
std::int64_t degrees(Band band, std::int64_t m) { return band.degree + 1 - m; }

/// Where order m starts among the rows (m, sign, l) of a message.
std::int64_t first_row(Band band, std::int64_t m) {
  return m == 0 ? 0 : first_row(band, m - 1) + signs(m - 1) * degrees(band, m - 1);
}

/// Where order m starts among the entries (m, from l, to l) of a kernel.
std::int64_t first_entry(Band band, std::int64_t m) {
  return m == 0 ? 0 : first_entry(band, m - 1) + degrees(band, m - 1) * degrees(band, m - 1);
}

/// [entry, (row, harmonic)]: 1 where the entry of a kernel leads from the harmonic's degree to the
/// row. With `diagonal`, there is one entry, for all that keep their degree.
Tensor kernel_places(Band band, bool diagonal) {
  const std::int64_t rows = first_row(band, band.order + 1);
  const std::int64_t harmonics = (band.degree + 1) * (band.degree + 1);
  const Array places(DType::float64,
                     {diagonal ? 1 : first_entry(band, band.order + 1), rows * harmonics});
  for (std::int64_t m = 0; m <= band.order; ++m) {
    for (std::int64_t row = first_row(band, m); row < first_row(band, m + 1); ++row) {
      const std::int64_t to = (row - first_row(band, m)) % degrees(band, m);
      for (std::int64_t l = m; l <= band.degree; ++l) {
        if (diagonal && l - m != to) continue;
        const std::int64_t entry =
            diagonal ? 0 : first_entry(band, m) + (l - m) * degrees(band, m) + to;
        std::fill_n(&places.as<double>()[(entry * rows + row) * harmonics + l * l], 2 * l + 1, 1.0);
      }
    }
  }
  return constant(places, /*weak=*/true);
}

}  // namespace

RadialMixer::RadialMixer(const Dpa4Settings& settings, Band band, Initializer& initializer)
    : band_(band), foci_(settings.n_focus) {
  if (settings.radial_so2_mode == "none") return;
  const std::int64_t channels = foci_ * settings.focus_width();
  const bool by_channel = settings.radial_so2_mode == "degree_channel";
  rank_ = by_channel ? settings.radial_so2_rank : 1;
  kernel_ = balanced_weights({(band.degree + 1) * channels,
                              first_entry(band, band.order + 1) * (rank_ > 0 ? rank_ : channels)},
                             initializer);
  if (by_channel && rank_ > 0) channel_basis_ = balanced_weights({rank_, channels}, initializer);
}

// A kernel that all channels share is folded into the rotation, and the channels' factors into the
// atoms. One small product for each edge then does all three.
Tensor RadialMixer::turned(const Features& x, const Geometry& geometry,
                           const Tensor& kernel_weights) const {
  const Edges& edges = geometry.edges;
  Tensors rows;
  for (std::int64_t m = 0; m <= band_.order; ++m) {
    rows.insert(rows.end(), degrees(band_, m), geometry.rows.joined(band_.degree, -m));
    if (m > 0) rows.insert(rows.end(), degrees(band_, m), geometry.rows.joined(band_.degree, m));
  }
  const Tensor rotation = concatenate(rows, 1);
  const Tensor source = concatenate(x, 1);
  const auto turn = [&](const Tensor& kernel, const Tensor& features) {
    const std::int64_t count = std::ssize(rows);
    return reshape(
        segment_matmul(reshape(rotation * kernel, {edges.count * count, source.extent(1)}),
                       features, repeat_rows(edges.neighbor, count)),
        {edges.count, count, source.extent(2)});
  };
  if (rank_ == 0) return turn(kernel_places(band_, /*diagonal=*/true), source);

  const Tensor places = kernel_places(band_, /*diagonal=*/false);
  const Tensor by_rank =
      reshape(kernel_weights, {kernel_weights.extent(0), places.extent(0), rank_});
  Tensor total;
  for (Share term{0, rank_}; term.index < rank_; ++term.index) {
    const Tensor kernel = matmul(geometry.radial, flat_rows(term.of(by_rank, 2)));
    const Tensor part =
        turn(matmul(kernel, places),
             channel_basis_ ? source * term.of(channel_basis_->value(), 0) : source);
    total = total.defined() ? total + part : part;
  }
  return total;
}

std::vector<Orders> RadialMixer::operator()(const Features& x, const Geometry& geometry,
                                            const Tensor& weights) const {
  const Extent& edges = geometry.edges.count;
  const std::int64_t channels = weights.extent(2).value();
  const Tensor kernel_weights = kernel_ ? matmul(flat_rows(weights), kernel_->value()) : Tensor();
  const Tensor all = turned(x, geometry, kernel_weights);

  std::vector<Orders> messages(foci_, Orders(band_.order + 1));
  for (std::int64_t m = 0; m <= band_.order; ++m) {
    const std::int64_t count = degrees(band_, m);
    Tensor y = reshape(slice(all, 1, first_row(band_, m), first_row(band_, m + 1)),
                       {edges, signs(m), count, channels});
    if (!kernel_) {
      const Tensor scale = matmul(geometry.radial, flat_rows(slice(weights, 1, m, m + count)));
      y = y * reshape(scale, {edges, 1, count, channels});
    } else if (rank_ == 0) {
      const Tensor kernel =
          matmul(geometry.radial, slice(kernel_weights, 1, first_entry(band_, m) * channels,
                                        first_entry(band_, m + 1) * channels));
      y = sum(reshape(y, {edges, signs(m), count, 1, channels}) *
                  reshape(kernel, {edges, 1, count, count, channels}),
              2);
    }
    for (Share focus{0, foci_}; focus.index < foci_; ++focus.index) {
      messages[focus.index][m] = flat_rows(focus.of(y, 3));
    }
  }
  return messages;
}

void RadialMixer::visit(Visitor& visitor) {
  visitor("weight", kernel_);
  visitor("channel_basis", channel_basis_);
}

MixingLayers::MixingLayers(const Dpa4Settings& settings, Band band, Initializer& initializer)
    : band_(band),
      width_(settings.focus_width()),
      activation_(find_activation(settings.activation_function)),
      weights_(settings.mixing_layers) {
  for (std::vector<Parameter>& layer : weights_) {
    layer.reserve(band.order + 1);
    for (std::int64_t m = 0; m <= band.order; ++m) {
      const std::int64_t inputs = degrees(band, m) * width_;
      const std::int64_t outputs = signs(m) * inputs;
      layer.push_back(initializer.normal({inputs, settings.n_focus * outputs}, 0,
                                         1 / std::sqrt(signs(m) * (inputs + outputs))));
    }
    if (band.degree == 0 || &layer == &weights_.back()) continue;
    gates_.push_back(faint_weights({width_, settings.n_focus * band.degree * width_}, initializer));
  }
}

Tensor MixingLayers::matrix(std::size_t layer, std::int64_t m, Share focus) const {
  Tensor weights = focus.of(weights_[layer][m].value(), 1);
  if (m == 0) return weights;
  return concatenate(
      {weights, concatenate({-Share{1, 2}.of(weights, 1), Share{0, 2}.of(weights, 1)}, 1)}, 0);
}

Orders MixingLayers::gated_layer(std::size_t layer, Orders x, Share focus) const {
  const Extent edges = x[0].extent(0);
  const Tensor axial = matmul(x[0], matrix(layer, 0, focus));
  if (band_.degree == 0) return {x[0] + activation_(axial)};

  const Tensor scalars = slice(axial, 1, 0, width_);
  const Tensor gates = sigmoid(matmul(scalars, focus.of(gates_[layer].value(), 1)));
  const std::int64_t gate_count = band_.degree * width_;
  x[0] =
      x[0] +
      concatenate({activation_(scalars), slice(axial, 1, width_, width_ + gate_count) * gates}, 1);
  for (std::int64_t m = 1; m <= band_.order; ++m) {
    const Tensor open = m == 1 ? gates : slice(gates, 1, (m - 1) * width_, gate_count);
    const Tensor y = reshape(matmul(x[m], matrix(layer, m, focus)), {edges, 2, open.extent(1)});
    x[m] = x[m] + flat_rows(y * for_each_row(open));
  }
  return x;
}

// The last layer is linear. So each harmonic of the result sums the layer's inputs first, and the
// matrix is applied once for each atom, not for each edge.
Features MixingLayers::operator()(Orders x, const Tensor& weights, const Geometry& geometry,
                                  Share focus) const {
  for (std::size_t layer = 0; layer + 1 < weights_.size(); ++layer) {
    x = gated_layer(layer, x, focus);
  }
  const Edges& edges = geometry.edges;
  const std::int64_t heads = weights.extent(1).value();
  Features result(band_.degree + 1, Tensor(0));
  for (std::int64_t m = 0; m <= band_.order; ++m) {
    const std::int64_t harmonics = (band_.degree + 1) * (band_.degree + 1) - m * m;
    const std::int64_t inputs = x[m].extent(1).value();
    const auto rows = [&](std::int64_t row) {
      return column(slice(geometry.rows.joined(band_.degree, row), 1, m * m, m * m + harmonics));
    };
    const Tensor back = flat_rows(m == 0 ? rows(0) : concatenate({rows(-m), rows(m)}, 2));
    const Tensor sums = reshape(segment_outer(flat_rows(column(weights) * for_each_row(back)), x[m],
                                              edges.centre, edges.batch.atoms),
                                {edges.batch.atoms, heads * harmonics, signs(m) * inputs});

    Tensor last = cast(identity_matrix(inputs), sums.dtype());
    if (!weights_.empty()) last = last + matrix(weights_.size() - 1, m, focus);
    // [(sign of the result, input), (l, channel)]
    if (m > 0) last = concatenate({Share{0, 2}.of(last, 1), Share{1, 2}.of(last, 1)}, 0);
    for (std::int64_t l = m; l <= band_.degree; ++l) {
      // This makes up for the orders that were dropped.
      const double scale = std::sqrt(2 * l + 1) / std::sqrt(2 * std::min(l, band_.order) + 1);
      const Tensor to_degree = Share{l - m, degrees(band_, m)}.of(last, 1) * scale;
      Tensors by_head(heads);
      for (Share head{0, heads}; head.index < heads; ++head.index) {
        const std::int64_t begin = head.index * harmonics + l * l - m * m;
        by_head[head.index] =
            matmul(slice(sums, 1, begin, begin + 2 * l + 1), head.of(to_degree, 1));
      }
      result[l] = result[l] + concatenate(by_head, 2);
    }
  }
  return result;
}

void MixingLayers::visit(Visitor& visitor) {
  for (std::size_t layer = 0; layer < weights_.size(); ++layer) {
    visitor(fmt::format("so2_linears.{}.weight_m0", layer), weights_[layer][0]);
    for (std::int64_t m = 1; m <= band_.order; ++m) {
      visitor(fmt::format("so2_linears.{}.weight_m.{}", layer, m - 1), weights_[layer][m]);
    }
    if (layer >= gates_.size()) continue;
    visitor(fmt::format("non_linearities.{}.gate_linear.weight", layer), gates_[layer]);
  }
}

}  // namespace deepwell::dpa4
