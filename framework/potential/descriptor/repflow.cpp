#include "deepwell/potential/descriptor/repflow.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include "deepwell/potential/descriptor/moments.h"

namespace deepwell {
namespace {

/// [edge, 2 * n_dim + e_dim]
Tensor edge_inputs(const RepflowGraph& graph, const RepflowState& state) {
  const Edges& edges = graph.rows.edges;
  return concatenate(
      {gather(state.nodes, edges.centre), gather(state.nodes, edges.neighbor), state.edges}, 1);
}

/// The angles' cutoff is exclusive.
NeighborRule arm_rule(const Reach& angles) {
  return {std::nextafter(angles.rcut, 0), angles.slot_count()};
}

}  // namespace

void RepflowSettings::declare(Options& options) {
  edges.declare(options, {"e_sel", "e_rcut", "e_rcut_smth", /*required=*/true});
  angles.declare(options, {"a_sel", "a_rcut", "a_rcut_smth", /*required=*/true});
  options.check(is_widest(edges, std::vector{&angles}), "a_rcut",
                "and a_sel must not exceed e_rcut and e_sel");
  declare_depth(options, "nlayers", nlayers, "How many layers there are.");
  declare_width(options, "n_dim", n_dim, "The width of an atom's features.");
  declare_width(options, "e_dim", e_dim, "The width of an edge's features.");
  declare_width(options, "a_dim", a_dim, "The width of an angle's features.");
  declare_compression(options);
  declare_width(options, "n_multi_edge_message", n_multi_edge_message,
                "How many messages an edge sends to its centre.");
  declare_axes(options, axis_neuron, std::min(n_dim, e_dim));
  options("fix_stat_std", fix_stat_std,
          "The deviation of the environment matrix. With 0 it is measured.");
  options.check(fix_stat_std >= 0, "fix_stat_std", "must not be negative");
  bool skip_stat = false;
  options("skip_stat", skip_stat, "An older way to set fix_stat_std to 0.3.");
  if (skip_stat) fix_stat_std = RepflowSettings().fix_stat_std;
  options("update_angle", update_angle, "Whether there are angles.");
  update.declare(options);
  options("smooth_edge_update", smooth_edge_update,
          "Whether an edge that forms no angles gets a zero from them, and not its own features. "
          "The energy is continuous only with it.");
  options("edge_init_use_dist|edge_use_dist", edge_init_use_dist,
          "Whether edges start from their length, and not the environment matrix.");
  options("use_exp_switch|use_env_envelope", use_exp_switch,
          "Whether the switch is exp(-exp(20 (r / rcut_smth - 1))), which only nears 0.");
  options.check(!use_exp_switch || (edges.rcut_smth > 0 && angles.rcut_smth > 0), "use_exp_switch",
                "needs a positive e_rcut_smth and a_rcut_smth");
  options("use_dynamic_sel", use_dynamic_sel,
          "Whether sums are divided by sel / sel_reduce_factor, so that sel can be generous.");
  options.check(!use_dynamic_sel || smooth_edge_update, "use_dynamic_sel",
                "needs smooth_edge_update");
  options("sel_reduce_factor", sel_reduce_factor, "See use_dynamic_sel.");
  options.check(sel_reduce_factor > 0, "sel_reduce_factor", "must be positive");
  options("sequential_update", sequential_update,
          "Whether each update of a layer sees the result of the one before it.");
  options.check(!sequential_update || (update_angle && update.update_style == "res_residual"),
                "sequential_update", "needs update_angle and the update_style res_residual");
  options.ignore({"optim_update"});
}

void RepflowSettings::declare_compression(Options& options) {
  options("a_compress_rate", a_compress_rate,
          "If not 0, an atom enters the angles' layers with width a_dim over this.");
  declare_width(options, "a_compress_e_rate", a_compress_e_rate,
                "An edge then enters with this many halves of that width.");
  options("a_compress_use_split", a_compress_use_split,
          "Whether those are their first features, and not a projection.");
  const bool is_valid =
      a_compress_rate == 0 ||
      (a_compress_rate > 0 && a_compress_rate <= kMaxWidth && a_dim % (2 * a_compress_rate) == 0);
  options.check(is_valid, "a_compress_rate", "must be 0, or divide half of a_dim");
  options.check(!is_valid || !a_compress_use_split ||
                    (node_width_in_angles() <= n_dim && edge_width_in_angles() <= e_dim),
                "a_compress_use_split", "takes more features than n_dim or e_dim has");
}

double RepflowSettings::divisor(const Reach& reach) const {
  return static_cast<double>(reach.slot_count()) / (use_dynamic_sel ? sel_reduce_factor : 1);
}

std::int64_t RepflowSettings::node_width_in_angles() const {
  return a_compress_rate == 0 ? n_dim : a_dim / a_compress_rate;
}

std::int64_t RepflowSettings::edge_width_in_angles() const {
  return a_compress_rate == 0 ? e_dim : node_width_in_angles() / 2 * a_compress_e_rate;
}

RepflowGraph::RepflowGraph(const RepflowSettings& settings, Environment::Rows given)
    : rows(std::move(given)),
      sums{rows.edges, rows.direction * rows.weight,
           1 / std::sqrt(settings.divisor(settings.edges))},
      arms(rows.kept.narrowed(arm_rule(settings.angles)).edges()) {
  if (!settings.update_angle) return;
  angles = arms.angles();
  arm_edge = arms.place_in(rows.edges);
  const Tensor length = gather(rows.length, arm_edge);
  arm_weight = cutoff_switch(
      length, {.reach = settings.angles, .exponential_switch = settings.use_exp_switch});
  constexpr double kMargin = 1e-6;  // Part of the model: it keeps the cosine inside (-1, 1).
  cosine = overlaps(arms, gather(rows.vector, arm_edge) / (length + kMargin)) * (1 - kMargin);
}

RepflowLayer::RepflowLayer(const RepflowSettings& settings, Activation activation,
                           Initializer& initializer)
    : settings_(settings),
      activation_(std::move(activation)),
      node_self_(linear_layer(settings.n_dim, settings.n_dim, initializer)),
      node_from_moments_(linear_layer((settings.n_dim + settings.e_dim) * settings.axis_neuron,
                                      settings.n_dim, initializer)),
      node_from_edges_(linear_layer(2 * settings.n_dim + settings.e_dim,
                                    settings.n_multi_edge_message * settings.n_dim, initializer)),
      edge_self_(linear_layer(2 * settings.n_dim + settings.e_dim, settings.e_dim, initializer)),
      node_residual_(settings.update, settings.n_dim, 2 + settings.n_multi_edge_message,
                     initializer),
      edge_residual_(settings.update, settings.e_dim, settings.update_angle ? 2 : 1, initializer) {
  if (!settings.update_angle) return;
  const std::int64_t node_width = settings.node_width_in_angles();
  const std::int64_t edge_width = settings.edge_width_in_angles();
  const std::int64_t inputs = settings.a_dim + node_width + 2 * edge_width;
  angle_ = {linear_layer(inputs, settings.e_dim, initializer),
            linear_layer(settings.e_dim, settings.e_dim, initializer),
            linear_layer(inputs, settings.a_dim, initializer),
            Residual(settings.update, settings.a_dim, 1, initializer)};
  if (settings.a_compress_rate == 0 || settings.a_compress_use_split) return;
  angle_->compress_nodes = linear_layer(settings.n_dim, node_width, initializer, Bias::without);
  angle_->compress_edges = linear_layer(settings.e_dim, edge_width, initializer, Bias::without);
}

RepflowState RepflowLayer::operator()(const RepflowGraph& graph, const RepflowState& state) const {
  const Tensor edge_update = activation_(edge_self_(edge_inputs(graph, state)));
  if (!angle_) return {next_nodes(graph, state), edge_residual_(state.edges, {edge_update}), {}};
  if (!settings_.sequential_update) {
    return {next_nodes(graph, state),
            edge_residual_(state.edges, {edge_update, edge_update_from_angles(graph, state)}),
            angle_->residual(state.angles, {angle_update(graph, state)})};
  }
  RepflowState next = state;
  next.edges = edge_residual_.step(next.edges, 0, edge_update);
  next.angles = angle_->residual(next.angles, {angle_update(graph, next)});
  next.edges = edge_residual_.step(next.edges, 1, edge_update_from_angles(graph, next));
  next.nodes = next_nodes(graph, next);
  return next;
}

Tensor RepflowLayer::next_nodes(const RepflowGraph& graph, const RepflowState& state) const {
  const Edges& edges = graph.rows.edges;
  const Tensor invariants = concatenate(
      {graph.sums.invariants(state.edges, settings_.axis_neuron),
       graph.sums.invariants(gather(state.nodes, edges.neighbor), settings_.axis_neuron)},
      1);
  Tensors updates{activation_(node_self_(state.nodes)),
                  activation_(node_from_moments_(invariants))};

  const Tensor messages =
      weighted_sums(graph.rows.weight, activation_(node_from_edges_(edge_inputs(graph, state))),
                    edges.centre, edges.batch.atoms) *
      (1 / settings_.divisor(settings_.edges));
  for (std::int64_t head = 0; head < settings_.n_multi_edge_message; ++head) {
    updates.push_back(slice(messages, 1, head * settings_.n_dim, (head + 1) * settings_.n_dim));
  }
  return node_residual_(state.nodes, updates);
}

/// For the angle (j, k): its own features, its centre's, those of edge k and those of edge j.
Tensor RepflowLayer::angle_inputs(const RepflowGraph& graph, const RepflowState& state) const {
  const auto narrowed = [](const std::optional<Dense>& layer, const Tensor& x, std::int64_t width) {
    return layer ? (*layer)(x) : slice(x, 1, 0, width);
  };
  const AngleLayers& layers = angle_.value();
  const Tensor centres =
      gather(narrowed(layers.compress_nodes, state.nodes, settings_.node_width_in_angles()),
             graph.arms.centre);
  const Tensor arms = narrowed(layers.compress_edges, gather(state.edges, graph.arm_edge),
                               settings_.edge_width_in_angles());
  return concatenate({state.angles, gather(centres, graph.angles.first),
                      gather(arms, graph.angles.second), gather(arms, graph.angles.first)},
                     1);
}

Tensor RepflowLayer::angle_update(const RepflowGraph& graph, const RepflowState& state) const {
  return activation_(angle_.value().self(angle_inputs(graph, state)));
}

Tensor RepflowLayer::edge_update_from_angles(const RepflowGraph& graph,
                                             const RepflowState& state) const {
  const AngleLayers& layers = angle_.value();
  const Tensor per_arm = weighted_sums(gather(graph.arm_weight, graph.angles.second),
                                       activation_(layers.to_edge(angle_inputs(graph, state))),
                                       graph.angles.first, graph.arms.count) *
                         (graph.arm_weight * (1 / std::sqrt(settings_.divisor(settings_.angles))));
  const Extent& edges = graph.rows.edges.count;
  Tensor per_edge = scatter_add(per_arm, graph.arm_edge, edges);
  if (!settings_.smooth_edge_update) {
    const Tensor is_arm = scatter_add(full(graph.arm_weight.type(), 1), graph.arm_edge, edges);
    per_edge = per_edge + (1 - is_arm) * state.edges;
  }
  return activation_(layers.edge_from_angles(per_edge));
}

void RepflowLayer::visit(Visitor& visitor) {
  visitor("node_self", node_self_);
  visitor("node_from_moments", node_from_moments_);
  visitor("node_from_edges", node_from_edges_);
  visitor("node_residual", node_residual_);
  visitor("edge_self", edge_self_);
  visitor("edge_residual", edge_residual_);
  if (!angle_) return;
  visitor("compress_nodes", angle_->compress_nodes);
  visitor("compress_edges", angle_->compress_edges);
  visitor("angle_to_edge", angle_->to_edge);
  visitor("edge_from_angles", angle_->edge_from_angles);
  visitor("angle_self", angle_->self);
  visitor("angle_residual", angle_->residual);
}

}  // namespace deepwell
