#include "deepwell/tensorflow/potentials/attention.h"

#include <algorithm>
#include <iterator>

#include "deepwell/runtime/program.h"

namespace deepwell::tensorflow {
namespace {

/// Returns whether there is such a layer.
bool read_attention_layer(const FrozenGraph& graph, const AttentionContext& context,
                          std::int64_t index, Json& settings, Blueprint& blueprint) {
  const std::string layer =
      fmt::format("{}attention_layer_{}{}/", graph.prefix, index, context.suffix);
  if (!graph.has(layer + "c_query/matrix")) return false;
  if (!graph.below(layer + "eye").empty()) throw Error("attn_mask is not implemented");
  const std::string place = fmt::format("{}.attention.{}.", context.path, index);
  for (const auto& [theirs, ours] : {std::pair("matrix", "weight"), std::pair("bias", "bias")}) {
    const auto part = [&, variable = theirs](const char* name) {
      return graph.array(layer + name + "/" + variable);
    };
    const Tensors projections{constant(part("c_query")), constant(part("c_key")),
                              constant(part("c_value"))};
    settings["attn"] = projections[0].extent(-1).value();
    blueprint.place(place + "input." + ours, evaluate_on_cpu(concatenate(projections, -1)));
    blueprint.place(place + "output." + ours, part("c_out"));
  }
  settings["ln_eps"] = 1e-3;
  for (const NodeDef* node :
       graph.below(layer + "layer_normalization")) {  // Its name may be numbered.
    if (node->name.ends_with("/gamma"))
      blueprint.place(place + "norm.weight", graph.array(node->name));
    if (node->name.ends_with("/beta"))
      blueprint.place(place + "norm.bias", graph.array(node->name));
    if (node->name.ends_with("/add/y")) settings["ln_eps"] = graph.array(node->name).item();
  }
  const auto is_product = [](const NodeDef* node) { return node->op.starts_with("BatchMatMul"); };
  settings["attn_dotr"] = std::ranges::count_if(graph.below(layer), is_product) > 2;
  return true;
}

}  // namespace

Json read_attention(const FrozenGraph& graph, const AttentionContext& context,
                    Blueprint& blueprint) {
  const auto& [suffix, path, script, is_gated, has_exclusions] = context;
  Json settings;
  std::int64_t layers = 0;
  settings["attn"] = hint(script, "attn", 128);
  settings["attn_dotr"] = hint(script, "attn_dotr", true);
  while (read_attention_layer(graph, context, layers, settings, blueprint)) ++layers;
  settings["attn_layer"] = layers;
  if (layers > 0) settings["temperature"] = 1.0;

  // The smooth form clips a switch. Without a use for that, it still fills excluded rows.
  NodeList own = graph.below(graph.prefix + "attention_layer_0" + suffix + "/");
  std::ranges::copy(graph.below(graph.prefix + "filter_type_all" + suffix + "/"),
                    std::back_inserter(own));
  const bool is_smooth =
      std::ranges::any_of(graph.definition.ancestors(own), [&](const NodeDef* node) {
        const auto is_at_top = [&](const char* start) {
          return node->name.starts_with(graph.prefix + start);
        };
        return (node->op == "Minimum" && is_at_top("clip_by_value") &&
                node->get<DataType>("T").ours != DType::int32) ||
               is_at_top("Select");
      });
  const bool is_v2 = is_gated && is_smooth && hint(script, "type", "se_atten_v2") == "se_atten_v2";
  settings["type"] = is_v2 ? "se_atten_v2" : "se_atten";
  if (is_v2) return settings;
  settings["tebd_input_mode"] = is_gated ? "strip" : "concat";
  const bool would_show = is_gated || layers > 0 || has_exclusions;
  settings["smooth_type_embedding"] =
      would_show ? Json(is_smooth) : hint(script, "smooth_type_embedding", false);
  return settings;
}

}  // namespace deepwell::tensorflow
