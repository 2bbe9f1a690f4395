#include "deepwell/potential/descriptor/dpa3.h"

#include <cmath>
#include <numbers>
#include "deepwell/graph/scope.h"

namespace deepwell {
namespace {

constexpr std::int64_t kLowestCharge = -100;
constexpr std::int64_t kCharges = 200;
constexpr std::int64_t kSpins = 100;

ModelInput charge_and_spin(const Dpa3Settings& settings) {
  return {{"charge_spin", 2, false},
          settings.default_chg_spin,
          {{kLowestCharge, kLowestCharge + kCharges - 1}, {0, kSpins - 1}}};
}

/// A vector for each frame, from its total charge and spin.
class ChargeSpinEmbedding final : public Module {
 public:
  ChargeSpinEmbedding(const Dpa3Settings& settings, Initializer& initializer)
      : source_(charge_and_spin(settings)),
        charges_({}, {kCharges}, settings.repflow.n_dim, initializer),
        spins_({}, {kSpins}, settings.repflow.n_dim, initializer),
        mixer_(linear_layer(2 * settings.repflow.n_dim, settings.repflow.n_dim, initializer)) {}

  /// [frame, n_dim], before the activation.
  Tensor operator()(const Batch& batch, DType dtype) const {
    const auto given = [&](int which) {
      return reshape(cast(slice(source_(batch), 1, which, which + 1), DType::int32),
                     {batch.frames});
    };
    return mixer_(concatenate(
        {gather(charges_(dtype), given(0) - kLowestCharge), gather(spins_(dtype), given(1))}, 1));
  }

  void visit(Visitor& visitor) override {
    visitor("charges", charges_);
    visitor("spins", spins_);
    visitor("mixer", mixer_);
  }

 private:
  ModelInput source_;
  TypeEmbedding charges_, spins_;
  Dense mixer_;
};

class Dpa3 final : public EmbeddedTypesDescriptor {
 public:
  Dpa3(const Dpa3Settings& settings, const Types& types)
      : EmbeddedTypesDescriptor(settings, types, settings.repflow.n_dim),
        repflow_(settings.repflow),
        activation_(find_activation(settings.activation_function)),
        environment_({.reach = repflow_.edges,
                      .set_davg_zero = true,
                      .exponential_switch = repflow_.use_exp_switch},
                     settings.common, types.count),
        edge_embedding_(linear_layer(1, repflow_.e_dim, initializer_)),
        angle_embedding_(linear_layer(1, repflow_.a_dim, initializer_, Bias::without)) {
    if (repflow_.fix_stat_std > 0) environment_.fix_deviation(repflow_.fix_stat_std);
    if (settings.add_chg_spin_ebd) charge_spin_.emplace(settings, initializer_);
    layers_.reserve(repflow_.nlayers);
    while (std::ssize(layers_) < repflow_.nlayers) {
      layers_.emplace_back(repflow_, activation_, initializer_);
    }
  }

  void calibrate(const Neighborhood& neighbors, Survey survey) override {
    if (repflow_.fix_stat_std == 0) environment_.calibrate(neighbors, survey);
  }

  void visit(Visitor& visitor) override {
    EmbeddedTypesDescriptor::visit(visitor);
    visitor("charge_spin", charge_spin_);
    visitor("environment", environment_);
    visitor("edge_embedding", edge_embedding_);
    visitor("angle_embedding", angle_embedding_);
    visitor("layers", layers_);
  }

 private:
  Tensor embed_atoms(const Batch& batch, const Tensor& types) const override {
    Tensor own = gather(types, batch.atom_type);
    if (!charge_spin_) return own;
    return own + gather(activation_((*charge_spin_)(batch, types.dtype())), batch.atom_frame);
  }

  Description describe(const Neighborhood& neighbors, const Tensor& types) const override {
    const RepflowGraph graph(repflow_, environment_(neighbors));
    RepflowState state{activation_(embed_atoms(neighbors.batch, types)),
                       repflow_.edge_init_use_dist
                           ? edge_embedding_(graph.rows.length)
                           : activation_(edge_embedding_(graph.rows.radial))};
    if (repflow_.update_angle) {
      state.angles = angle_embedding_(graph.cosine * std::numbers::inv_sqrtpi);
    }
    for (std::size_t index = 0; index < layers_.size(); ++index) {
      const Scope scope(fmt::format("layers.{}", index));
      state = layers_[index](graph, state);
    }
    return {state.nodes, graph.sums.moments(state.edges)};
  }

  RepflowSettings repflow_;
  Activation activation_;
  Environment environment_;
  Dense edge_embedding_, angle_embedding_;
  std::optional<ChargeSpinEmbedding> charge_spin_;
  std::vector<RepflowLayer> layers_;
};

}  // namespace

void Dpa3Settings::declare(Options& options) {
  options.section("repflow", repflow);
  declare_activation(options, activation_function);
  options("add_chg_spin_ebd", add_chg_spin_ebd,
          "Whether atoms are told their frame's total charge and spin, from `charge_spin`.");
  options("default_chg_spin", default_chg_spin, "The `charge_spin` of frames that have none.");
  options.check(
      !default_chg_spin ||
          (default_chg_spin->size() == 2 && charge_and_spin(*this).is_in_bounds(*default_chg_spin)),
      "default_chg_spin", "must be a whole charge from -100 to 99 and a spin from 0 to 99");
  options.ignore({"use_loc_mapping"});
  EmbeddedTypesSettings::declare(options);
}

std::vector<ModelInput> Dpa3Settings::inputs() const {
  if (!add_chg_spin_ebd) return {};
  return {charge_and_spin(*this)};
}

std::unique_ptr<Descriptor> Dpa3Settings::build(const Types& types) const {
  return common.applied_to(std::make_unique<Dpa3>(*this, types));
}

}  // namespace deepwell
