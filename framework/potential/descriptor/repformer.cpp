#include "deepwell/potential/descriptor/repformer.h"

#include <algorithm>
#include <cmath>
#include "deepwell/potential/descriptor/moments.h"

namespace deepwell {
namespace {

/// [row, width * head], with the head running fastest, as [row, head, width].
Tensor split_heads(const Tensor& rows, std::int64_t heads) {
  const Extent width = rows.extent(1).value() / heads;
  return transpose(reshape(rows, {rows.extent(0), width, heads}), {0, 2, 1});
}

Tensor flatten_rows(const Tensor& x) {
  return reshape(x, {x.extent(0), x.extent(1) * x.extent(2)});
}

std::int64_t mixer_inputs(const RepformerSettings& settings) {
  const bool mixes_convolution = settings.update_g1_has_conv && !settings.g1_out_conv;
  return (settings.g1_out_mlp ? 0 : settings.g1_dim) + (mixes_convolution ? settings.g2_dim : 0) +
         (settings.update_g1_has_grrg ? settings.g2_dim * settings.axis_neuron : 0) +
         (settings.update_g1_has_drrd ? settings.g1_dim * settings.axis_neuron : 0);
}

std::int64_t count_true(std::initializer_list<bool> flags) {
  return std::ranges::count(flags, true);
}

}  // namespace

void RepformerSettings::declare(Options& options) {
  environment.declare(options, {.sel = "nsel", .required = true});
  declare_depth(options, "nlayers", nlayers, "How many layers there are.");
  declare_width(options, "g1_dim", g1_dim, "The width of an atom's features, g1.");
  declare_width(options, "g2_dim", g2_dim, "The width of an edge's features, g2.");
  declare_axes(options, axis_neuron, std::min(g1_dim, g2_dim));
  options("direct_dist", direct_dist,
          "Whether edges start from their length and vector, and not the environment matrix.");
  options("update_g1_has_conv", update_g1_has_conv, "Whether g1 gets the mean of g2 times g1.");
  options("update_g1_has_drrd", update_g1_has_drrd, "Whether g1 gets the invariants of g1.");
  options("update_g1_has_grrg", update_g1_has_grrg, "Whether g1 gets the invariants of g2.");
  options("update_g1_has_attn", update_g1_has_attn, "Whether atoms attend to their neighbours.");
  options("update_g2_has_g1g1", update_g2_has_g1g1,
          "Whether g2 gets the product of its atoms' g1.");
  options("update_g2_has_attn", update_g2_has_attn, "Whether edges attend to one another.");
  options("update_h2", update_h2, "Whether that attention updates the edges' vectors.");
  options("use_sqrt_nnei", use_sqrt_nnei, "Whether moments are divided by √nsel, and not by nsel.");
  options("g1_out_conv", g1_out_conv, "Whether the convolution is an update of its own.");
  options("g1_out_mlp", g1_out_mlp, "Whether g1's own layer is an update of its own.");
  options.check(mixer_inputs(*this) > 0, "update_g1_has_grrg", "or update_g1_has_drrd is needed");
  declare_width(options, "attn1_hidden", attn1_hidden, "The width of an atom's query.");
  declare_width(options, "attn1_nhead", attn1_nhead, "The heads of the atoms' attention.");
  declare_width(options, "attn2_hidden", attn2_hidden, "The width of an edge's query.");
  declare_width(options, "attn2_nhead", attn2_nhead, "The heads of the edges' attention.");
  options("attn2_has_gate", attn2_has_gate, "Whether their logits are gated by the vectors too.");
  declare_activation(options, activation_function);
  update.declare(options);
  declare_layer_norm(options, ln_eps);
}

Tensor RepformerGraph::share(bool root) const {
  if (smooth) return 1 / (root ? std::sqrt(environment.slots()) : environment.slots());
  const Tensor count = cast(column(rows.edges.degree()), environment.dtype());
  return 1 / (1e-4 + (root ? sqrt(count) : count));
}

DirectionalSums RepformerGraph::sums(const Tensor& h2) const {
  return {rows.edges, h2 * fade(), column(share(use_sqrt_nnei))};
}

AtomAttention::AtomAttention(const RepformerSettings& settings, Initializer& initializer)
    : width_(settings.attn1_hidden),
      heads_(settings.attn1_nhead),
      query_(linear_layer(settings.g1_dim, width_ * heads_, initializer, Bias::without)),
      key_value_(linear_layer(settings.g1_dim, (width_ + settings.g1_dim) * heads_, initializer,
                              Bias::without)),
      output_(linear_layer(settings.g1_dim * heads_, settings.g1_dim, initializer)) {}

Tensor AtomAttention::operator()(const RepformerGraph& graph, const Tensor& g1) const {
  const Edges& edges = graph.rows.edges;
  const Tensor query = split_heads(query_(g1), heads_) * (1 / std::sqrt(width_));
  const Tensor key_value = split_heads(key_value_(g1), heads_);
  const Tensor key = slice(key_value, 2, 0, width_);
  const Tensor value = slice(key_value, 2, width_, key_value.extent(2).value());

  const NeighborSoftmax softmax(graph.smooth, edges.centre, graph.rows.weight,
                                absent_slots(graph.environment, graph.rows));
  const SegmentSoftmax weights =
      softmax(sum(gather(query, edges.centre) * gather(key, edges.neighbor), 2));
  const Tensor total = edges.per_centre(column(weights.numerator) * gather(value, edges.neighbor));
  return output_(flatten_rows(total / column(weights.denominator)));
}

void AtomAttention::visit(Visitor& visitor) {
  visitor("query", query_);
  visitor("key_value", key_value_);
  visitor("output", output_);
}

EdgeAttention::EdgeAttention(const RepformerSettings& settings, Initializer& initializer)
    : width_(settings.attn2_hidden),
      heads_(settings.attn2_nhead),
      has_gate_(settings.attn2_has_gate),
      query_key_(linear_layer(settings.g2_dim, 2 * width_ * heads_, initializer, Bias::without)) {
  if (settings.update_g2_has_attn) {
    value_ = linear_layer(settings.g2_dim, settings.g2_dim * heads_, initializer, Bias::without);
    output_ = linear_layer(settings.g2_dim * heads_, settings.g2_dim, initializer);
    norm_.emplace(settings.g2_dim, settings.ln_eps, initializer);
  }
  if (settings.update_h2) vector_output_ = linear_layer(heads_, 1, initializer, Bias::without);
}

RepformerState EdgeAttention::operator()(const RepformerGraph& graph,
                                         const RepformerState& state) const {
  const Extent& edges = graph.rows.edges.count;
  const PairAttention attention(graph.environment, graph.rows, graph.smooth);
  const Tensor query_key = split_heads(query_key_(state.g2), 2 * heads_);
  const Tensor gate = overlaps(graph.rows.edges, state.h2);
  const Tensor logits =
      attention.logits(slice(query_key, 1, 0, heads_), slice(query_key, 1, heads_, 2 * heads_)) *
      ((has_gate_ ? gate : 1) * (1 / std::sqrt(width_)));
  const SegmentSoftmax weights = attention.weights(logits, gate * (1 / std::sqrt(3.0)));

  RepformerState updates;
  if (value_ && output_ && norm_) {
    const Tensor heads = attention(weights, split_heads((*value_)(state.g2), heads_));
    updates.g2 = (*norm_)((*output_)(flatten_rows(transpose(heads, {0, 2, 1}))));
  }
  if (vector_output_) {
    const Tensor heads =
        attention(weights, broadcast(reshape(state.h2, {edges, 1, 3}), {edges, heads_, 3}));
    const Tensor by_component = reshape(transpose(heads, {0, 2, 1}), {edges * 3, heads_});
    updates.h2 = reshape((*vector_output_)(by_component), {edges, 3});
  }
  return updates;
}

void EdgeAttention::visit(Visitor& visitor) {
  visitor("query_key", query_key_);
  visitor("value", value_);
  visitor("output", output_);
  visitor("norm", norm_);
  visitor("vector_output", vector_output_);
}

RepformerLayer::RepformerLayer(const RepformerSettings& settings, bool updates_edges,
                               Initializer& initializer)
    : settings_(settings),
      activation_(find_activation(settings.activation_function)),
      g1_mixer_(linear_layer(mixer_inputs(settings), settings.g1_dim, initializer)) {
  const std::int64_t g1 = settings.g1_dim;
  const std::int64_t g2 = settings.g2_dim;
  if (settings.g1_out_mlp) g1_self_ = linear_layer(g1, g1, initializer);
  if (settings.update_g1_has_conv) {
    convolution_ = settings.g1_out_conv ? linear_layer(g2, g1, initializer, Bias::without)
                                        : linear_layer(g1, g2, initializer, Bias::without);
  }
  if (settings.update_g1_has_attn) atom_attention_.emplace(settings, initializer);
  g1_residual_.emplace(settings.update, g1,
                       1 + count_true({settings.g1_out_mlp, settings.update_g1_has_attn,
                                       settings.update_g1_has_conv && settings.g1_out_conv}),
                       initializer);
  if (!updates_edges) return;

  g2_self_ = linear_layer(g2, g2, initializer);
  if (settings.update_g2_has_g1g1)
    g2_from_atoms_ = linear_layer(g1, g2, initializer, Bias::without);
  if (settings.update_g2_has_attn || settings.update_h2)
    edge_attention_.emplace(settings, initializer);
  g2_residual_.emplace(settings.update, g2,
                       1 + count_true({settings.update_g2_has_g1g1, settings.update_g2_has_attn}),
                       initializer);
  if (settings.update_h2) h2_residual_.emplace(settings.update, 1, 1, initializer);
}

RepformerState RepformerLayer::operator()(const RepformerGraph& graph,
                                          const RepformerState& state) const {
  RepformerState next{next_g1(graph, state), state.g2, state.h2};
  if (!g2_self_ || !g2_residual_) return next;

  const Edges& edges = graph.rows.edges;
  Tensors updates{activation_((*g2_self_)(state.g2))};
  if (g2_from_atoms_) {
    const Tensor product = gather(state.g1, edges.centre) * gather(state.g1, edges.neighbor);
    updates.push_back((*g2_from_atoms_)(product)*graph.fade());
  }
  if (edge_attention_) {
    const RepformerState attended = (*edge_attention_)(graph, state);
    if (attended.g2.defined()) updates.push_back(attended.g2);
    if (h2_residual_) next.h2 = (*h2_residual_)(state.h2, {attended.h2});
  }
  next.g2 = (*g2_residual_)(state.g2, updates);
  return next;
}

Tensor RepformerLayer::convolution(const RepformerGraph& graph, const RepformerState& state) const {
  const Edges& edges = graph.rows.edges;
  const Dense& project = convolution_.value();
  const Tensor faded = state.g2 * graph.fade();
  const Tensor messages = settings_.g1_out_conv ? project(faded) * gather(state.g1, edges.neighbor)
                                                : faded * gather(project(state.g1), edges.neighbor);
  return edges.per_centre(messages) * graph.share(/*root=*/false);
}

Tensor RepformerLayer::next_g1(const RepformerGraph& graph, const RepformerState& state) const {
  Tensors updates;
  Tensors mixed;  // These pass through one layer together.
  if (g1_self_) {
    updates.push_back(activation_((*g1_self_)(state.g1)));
  } else {
    mixed.push_back(state.g1);
  }
  if (convolution_) (settings_.g1_out_conv ? updates : mixed).push_back(convolution(graph, state));
  const DirectionalSums sums = graph.sums(state.h2);
  if (settings_.update_g1_has_grrg)
    mixed.push_back(sums.invariants(state.g2, settings_.axis_neuron));
  if (settings_.update_g1_has_drrd) {
    mixed.push_back(
        sums.invariants(gather(state.g1, graph.rows.edges.neighbor), settings_.axis_neuron));
  }
  updates.push_back(activation_(g1_mixer_(concatenate(mixed, 1))));
  if (atom_attention_) updates.push_back((*atom_attention_)(graph, state.g1));
  return g1_residual_.value()(state.g1, updates);
}

void RepformerLayer::visit(Visitor& visitor) {
  visitor("g1_self", g1_self_);
  visitor("convolution", convolution_);
  visitor("g1_mixer", g1_mixer_);
  visitor("atom_attention", atom_attention_);
  visitor("g1_residual", g1_residual_);
  visitor("g2_self", g2_self_);
  visitor("g2_from_atoms", g2_from_atoms_);
  visitor("edge_attention", edge_attention_);
  visitor("g2_residual", g2_residual_);
  visitor("h2_residual", h2_residual_);
}

}  // namespace deepwell
