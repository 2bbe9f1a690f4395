#include "deepwell/potential/descriptor/dpa2.h"

#include "deepwell/graph/scope.h"

namespace deepwell {
namespace {

TwoBodySettings two_body_settings(const Dpa2Settings& settings) {
  TwoBodySettings block = settings.repinit.two_body;
  block.smooth = settings.smooth;
  return block;
}

ThreeBodySettings three_body_settings(const Dpa2Settings& settings) {
  const TwoBodySettings& two_body = settings.repinit.two_body;
  ThreeBodySettings block{two_body.environment, two_body.embedding, two_body.tebd_dim,
                          settings.smooth};
  block.environment.reach = settings.repinit.three_body;
  block.embedding.network.neuron = settings.repinit.three_body_neuron;
  return block;
}

/// Each block cuts its own list from the widest.
Neighborhood neighbors_of(const Environment& environment, const Neighborhood& widest) {
  return widest.narrowed(environment.rule());
}

class Dpa2 final : public EmbeddedTypesDescriptor {
 public:
  Dpa2(const Dpa2Settings& settings, const Types& types)
      : EmbeddedTypesDescriptor(settings, types, settings.repinit.two_body.tebd_dim),
        repformer_(settings.repformer),
        smooth_(settings.smooth),
        two_body_(two_body_settings(settings), settings.common, types.count, initializer_),
        environment_(repformer_.environment, settings.common, types.count),
        edge_embedding_(linear_layer(1, repformer_.g2_dim, initializer_)) {
    const RepinitSettings& repinit = settings.repinit;
    std::int64_t width =
        repinit.two_body.embedding.network.neuron.back() * repinit.two_body.axis_neuron;
    if (repinit.use_three_body) {
      three_body_.emplace(three_body_settings(settings), settings.common, types.count,
                          initializer_);
      width += repinit.three_body_neuron.back();
    }
    const std::int64_t g1 = repformer_.g1_dim;
    if (width != g1) {
      const double variance = 2 / static_cast<double>(width + g1);
      resize_.emplace(
          Dense::Layout{.inputs = width, .outputs = g1, .bias = false, .variance = variance},
          nullptr, initializer_);
    }
    if (settings.add_tebd_to_repinit_out) {
      from_type_ = linear_layer(repinit.two_body.tebd_dim, g1, initializer_, Bias::without);
    }
    layers_.reserve(repformer_.nlayers);
    for (std::int64_t left = repformer_.nlayers; left > 0; --left) {
      layers_.emplace_back(repformer_, /*updates_edges=*/left > 1, initializer_);
    }
  }

  void calibrate(const Neighborhood& neighbors, Survey survey) override {
    std::vector<Environment*> environments{&two_body_.environment(), &environment_};
    if (three_body_) environments.push_back(&three_body_->environment());
    for (Environment* environment : environments) {
      environment->calibrate(neighbors_of(*environment, neighbors), survey);
    }
  }

  bool depends_on_atom_order() const override { return two_body_.depends_on_atom_order(); }

  void visit(Visitor& visitor) override {
    EmbeddedTypesDescriptor::visit(visitor);
    visitor("two_body", two_body_);
    visitor("three_body", three_body_);
    visitor("resize", resize_);
    visitor("from_type", from_type_);
    visitor("environment", environment_);
    visitor("edge_embedding", edge_embedding_);
    visitor("layers", layers_);
  }

 private:
  Tensor first_features(const Neighborhood& neighbors, const Tensor& types) const {
    Tensors parts{two_body_(neighbors_of(two_body_.environment(), neighbors), types).scalars};
    if (three_body_) {
      parts.push_back((*three_body_)(neighbors_of(three_body_->environment(), neighbors), types));
    }
    Tensor features = concatenate(parts, 1);
    if (resize_) features = (*resize_)(features);
    if (from_type_) features = features + embed_atoms(neighbors.batch, (*from_type_)(types));
    return features;
  }

  Description describe(const Neighborhood& neighbors, const Tensor& types) const override {
    const Activation activation = find_activation(repformer_.activation_function);
    const RepformerGraph graph{environment_, environment_(neighbors_of(environment_, neighbors)),
                               smooth_, repformer_.use_sqrt_nnei};
    const Environment::Rows& rows = graph.rows;
    const double per_cutoff = 1 / environment_.rule().cutoff;
    RepformerState state{activation(first_features(neighbors, types)),
                         activation(edge_embedding_(
                             repformer_.direct_dist ? rows.length * per_cutoff : rows.radial)),
                         repformer_.direct_dist ? rows.vector * per_cutoff : rows.direction};
    for (std::size_t index = 0; index < layers_.size(); ++index) {
      const Scope scope(fmt::format("layers.{}", index));
      state = layers_[index](graph, state);
    }
    return {state.g1, graph.sums(state.h2).moments(state.g2)};
  }

  RepformerSettings repformer_;
  bool smooth_;
  TwoBodyBlock two_body_;
  std::optional<ThreeBodyBlock> three_body_;
  std::optional<Dense> resize_, from_type_;
  Environment environment_;
  Dense edge_embedding_;
  std::vector<RepformerLayer> layers_;
};

}  // namespace

void RepinitSettings::declare(Options& options) {
  two_body.declare(options, {.sel = "nsel", .required = true});
  two_body.embedding.declare_mode(options);
  options("use_three_body", use_three_body, "Whether se_e3_tebd's features are appended.");
  declare_widths(options, "three_body_neuron", three_body_neuron, "The widths of its network.");
  options.check(!use_three_body || !three_body_neuron.empty(), "three_body_neuron",
                "needs at least one layer");
  three_body.declare(options, {"three_body_sel", "three_body_rcut", "three_body_rcut_smth"});
}

void Dpa2Settings::declare(Options& options) {
  options.section("repinit", repinit);
  options.section("repformer", repformer);
  options.check(is_widest(repinit.two_body.environment.reach, reaches()), "repinit",
                "must have the largest rcut and nsel");
  options("smooth", smooth, "Whether all that an edge adds fades with the switch.");
  options("add_tebd_to_repinit_out|repformer_add_type_ebd_to_seq", add_tebd_to_repinit_out,
          "Whether a projection of the type embedding is added to an atom's first features.");
  EmbeddedTypesSettings::declare(options);
}

std::vector<Reach*> Dpa2Settings::reaches() {
  std::vector<Reach*> all{&repinit.two_body.environment.reach, &repformer.environment.reach};
  if (repinit.use_three_body) all.push_back(&repinit.three_body);
  return all;
}

std::unique_ptr<Descriptor> Dpa2Settings::build(const Types& types) const {
  return common.applied_to(std::make_unique<Dpa2>(*this, types));
}

}  // namespace deepwell
