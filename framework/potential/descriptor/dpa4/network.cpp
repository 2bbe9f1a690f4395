#include "deepwell/graph/scope.h"
#include "deepwell/potential/descriptor/dpa4/convolution.h"
#include "deepwell/potential/fitting/gated.h"
#include "deepwell/potential/type_masks.h"

namespace deepwell {
namespace dpa4 {
namespace {

constexpr double kNormEpsilon = 1e-5;

FeedForward::Layout feed_forward_layout(const Dpa4Settings& settings, std::int64_t degree,
                                        bool glu) {
  const std::int64_t usual =
      glu ? gated_width(settings.channels) : (settings.channels + 7) / 8 * 32;
  return {.degree = degree,
          .channels = settings.channels,
          .hidden = settings.ffn_neurons > 0 ? settings.ffn_neurons : usual,
          .glu = glu,
          .activation = find_activation(settings.activation_function)};
}

/// The optional norms before and after one residual step.
struct Sandwich {
  std::optional<EquivariantNorm> before, after;

  Features operator()(const Features& x, FunctionRef<Features(const Features&)> step) const {
    const Features change = step(before ? (*before)(x) : x);
    return after ? (*after)(change) : change;
  }
};

class Block final : public Module {
 public:
  Block(const Dpa4Settings& settings, Band band, Initializer& initializer)
      : sent_degree_(band.degree),
        degree_(band.degree + settings.extra_node_l),
        convolution_(settings, band, initializer) {
    const auto norm = [&](std::size_t place, std::int64_t degree, double epsilon) {
      if (!settings.sandwich_norm[place]) return std::optional<EquivariantNorm>();
      return std::optional(EquivariantNorm(degree, settings.channels, epsilon, initializer));
    };
    around_convolution_ = {norm(0, sent_degree_, kNormEpsilon),
                           norm(1, sent_degree_, settings.edge_norm ? kNormEpsilon : 1)};

    const bool has_grid = settings.ffn_so3_grid || settings.s2_activation[1];
    FeedForward::Layout layout =
        feed_forward_layout(settings, degree_, has_grid || settings.glu_activation);
    if (has_grid) {
      layout.grid = {.degree = degree_,
                     .branches = settings.grid_branches(Dpa4Settings::Place::feed_forward),
                     .mlp = settings.has_grid_mlp(Dpa4Settings::Place::feed_forward)};
      if (settings.ffn_so3_grid) layout.grid->rolls = std::min(settings.kmax, band.degree);
    }
    for (std::int64_t index = 0; index < settings.ffn_blocks; ++index) {
      networks_.emplace_back(layout, initializer);
      around_networks_.push_back({norm(2, degree_, kNormEpsilon), norm(3, degree_, kNormEpsilon)});
    }
  }

  Features operator()(const Features& input, const Geometry& geometry) const {
    const auto convolve = [&](const Features& y) { return convolution_(y, geometry); };
    Features x =
        added(up_to(input, degree_), around_convolution_(up_to(input, sent_degree_), convolve));
    for (std::size_t index = 0; index < networks_.size(); ++index) {
      const auto feed = [&](const Features& y) { return networks_[index](y, degree_); };
      x = added(x, around_networks_[index](x, feed));
    }
    return x;
  }

  void visit(Visitor& visitor) override {
    visitor("pre_so2_norm", around_convolution_.before);
    visitor("so2_conv", convolution_);
    visitor("post_so2_norm", around_convolution_.after);
    visitor("ffns", networks_);
    for (std::size_t index = 0; index < networks_.size(); ++index) {
      visitor(fmt::format("pre_ffn_norms.{}", index), around_networks_[index].before);
      visitor(fmt::format("post_ffn_norms.{}", index), around_networks_[index].after);
    }
  }

 private:
  std::int64_t sent_degree_, degree_;
  Convolution convolution_;
  Sandwich around_convolution_;
  std::vector<FeedForward> networks_;
  std::vector<Sandwich> around_networks_;
};

class Network final : public Descriptor {
 public:
  Network(const Dpa4Settings& settings, const Types& types, Initializer initializer)
      : rule_(settings.reach.rule()), embedding_(settings, types.count, initializer) {
    rule_.excluded = listed_pairs(settings.exclude_types, types.count, "exclude_types");
    std::int64_t last_degree = settings.first_degree();
    for (const Band band : settings.bands()) {
      blocks_.emplace_back(settings, band, initializer);
      last_degree = band.degree + settings.extra_node_l;
    }

    const bool has_grid = settings.so3_readout != "none";
    readout_degree_ = has_grid ? last_degree : 0;
    FeedForward::Layout layout =
        feed_forward_layout(settings, readout_degree_, settings.glu_activation);
    if (has_grid) {
      layout.grid = {.degree = last_degree,
                     .rolls = std::min(settings.kmax, last_degree),
                     .mlp = settings.so3_readout == "mlp"};
    }
    for (std::int64_t index = 0; index < settings.readout_layers; ++index) {
      readout_.emplace_back(layout, initializer);
    }
  }

  Description operator()(const Neighborhood& neighbors) const override {
    auto [x, geometry] = embedding_(neighbors.narrowed(rule_).edges());
    for (std::size_t index = 0; index < blocks_.size(); ++index) {
      const Scope scope(fmt::format("blocks.{}", index));
      x = blocks_[index](x, geometry);
    }
    x = up_to(x, readout_degree_);
    for (const FeedForward& layer : readout_) {
      x = added(x, layer(x, &layer == &readout_.back() ? 0 : readout_degree_));
    }
    return {scalars_of(x)};
  }

  void calibrate(const Neighborhood& /*neighbors*/, Survey /*survey*/) override {}
  bool shares_virials() const override { return true; }

  void visit(Visitor& visitor) override {
    embedding_.visit(visitor);
    visitor("blocks", blocks_);
    for (std::size_t index = 0; index + 1 < readout_.size(); ++index) {
      visitor(fmt::format("readout_pre_layers.{}", index), readout_[index]);
    }
    visitor("output_ffn", readout_.back());
  }

 private:
  NeighborRule rule_;
  Embedding embedding_;
  std::vector<Block> blocks_;
  std::int64_t readout_degree_;
  std::vector<FeedForward> readout_;
};

}  // namespace
}  // namespace dpa4

std::unique_ptr<Descriptor> Dpa4Settings::build(const Types& types) const {
  auto network = std::make_unique<dpa4::Network>(*this, types, Initializer(weights));
  set_trainable(*network, trainable);
  return network;
}

}  // namespace deepwell
