#pragma once

#include "deepwell/nn/mlp.h"
#include "deepwell/potential/descriptor/environment.h"
#include "deepwell/potential/descriptor/message_passing.h"

// The layers of DPA-3, which pass messages among atoms (nodes), edges and angles.

namespace deepwell {

struct RepflowSettings {
  Reach edges{.slots = Reach::Slots::shared};
  Reach angles{.slots = Reach::Slots::nearest};
  std::int64_t nlayers = 6;
  std::int64_t n_dim = 128;
  std::int64_t e_dim = 64;
  std::int64_t a_dim = 64;
  std::int64_t a_compress_rate = 0;
  std::int64_t a_compress_e_rate = 1;
  bool a_compress_use_split = false;
  std::int64_t n_multi_edge_message = 1;
  std::int64_t axis_neuron = 4;
  double fix_stat_std = 0.3;
  bool update_angle = true;
  UpdateSettings update{"res_residual", 0.1, "const"};
  bool smooth_edge_update = false;
  bool edge_init_use_dist = false;
  bool use_exp_switch = false;
  bool use_dynamic_sel = false;
  double sel_reduce_factor = 10;
  bool sequential_update = false;

  void declare(Options& options);

  /// What a sum over that list is divided by.
  double divisor(const Reach& reach) const;
  /// The widths with which nodes and edges enter the angles' layers.
  std::int64_t node_width_in_angles() const;
  std::int64_t edge_width_in_angles() const;

 private:
  void declare_compression(Options& options);
};

/// What no layer changes. An arm is an edge that is near enough to form angles.
struct RepflowGraph {
  RepflowGraph(const RepflowSettings& settings, Environment::Rows rows);
  RepflowGraph(const RepflowGraph&) = delete;

  Environment::Rows rows;
  DirectionalSums sums;
  Edges arms;
  Angles angles;
  Tensor arm_edge;    // [arm]
  Tensor arm_weight;  // [arm, 1]: the switch at the angles' cutoff.
  Tensor cosine;      // [angle, 1]
};

struct RepflowState {
  Tensor nodes, edges, angles;
};

class RepflowLayer final : public Module {
 public:
  RepflowLayer(const RepflowSettings& settings, Activation activation, Initializer& initializer);

  RepflowState operator()(const RepflowGraph& graph, const RepflowState& state) const;
  void visit(Visitor& visitor) override;

 private:
  /// The parts that exist only with update_angle.
  struct AngleLayers {
    Dense to_edge, edge_from_angles, self;
    Residual residual;
    std::optional<Dense> compress_nodes, compress_edges;
  };

  Tensor next_nodes(const RepflowGraph& graph, const RepflowState& state) const;
  Tensor angle_inputs(const RepflowGraph& graph, const RepflowState& state) const;
  Tensor angle_update(const RepflowGraph& graph, const RepflowState& state) const;
  Tensor edge_update_from_angles(const RepflowGraph& graph, const RepflowState& state) const;

  RepflowSettings settings_;
  Activation activation_;
  Dense node_self_, node_from_moments_, node_from_edges_, edge_self_;
  Residual node_residual_, edge_residual_;
  std::optional<AngleLayers> angle_;
};

}  // namespace deepwell
