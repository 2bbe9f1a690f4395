#include "deepwell/tensorflow/potentials/heads.h"

#include <algorithm>

#include "deepwell/runtime/program.h"
#include "deepwell/tensorflow/potentials/networks.h"

namespace deepwell::tensorflow {
namespace {

/// The variable, whichever scope a version of DeePMD-kit has put it in.
std::optional<Array> variable_named(const FrozenGraph& graph, std::string_view name) {
  for (const NodeDef* node : graph.nodes()) {
    if (node->name.ends_with(fmt::format("/{}", name))) return graph.array(node->name);
  }
  return std::nullopt;
}

/// Whether the other back ends would make a layer residual that this one does not.
bool lacks_a_residual(const StoredNetwork& network) {
  for (std::size_t index = 0; index + 1 < network.layers.size(); ++index) {
    const Dims& dims = network.layers[index].weight.dims();
    if (dims[1] == 2 * dims[0] || (index == 0 && dims[1] == dims[0])) return true;
  }
  return false;
}

void scale_outputs(StoredNetwork& network, const Tensor& factors) {
  StoredNetwork::Layer& last = network.layers.back();
  const auto scale = [&](Array& array) {
    array = evaluate_on_cpu(constant(array) * factors).converted(array.dtype());
  };
  scale(last.weight);
  if (last.bias) scale(*last.bias);
}

}  // namespace

void read_head(const FrozenGraph& graph, Blueprint& blueprint) {
  const std::int64_t types = graph.type_count();
  const Json script = hint(graph.script(), "fitting_net", Json::object());
  const bool is_tensor = graph.kind() == "dipole" || graph.kind() == "polar";
  const bool is_full_matrix = graph.kind() == "polar" &&
                              graph.below(graph.prefix + "MatrixDiag").empty() &&
                              graph.below(graph.prefix + "diag").empty();
  if (!graph.below(graph.prefix + "share_").empty()) throw Error("layer_name is not implemented");

  std::map<std::int64_t, StoredNetwork> networks;
  const std::optional<StoredNetwork> shared = StoredNetwork::fitting(graph, "");
  if (shared) networks[0] = *shared;
  for (std::int64_t type = 0; !shared && type < types; ++type) {
    if (auto own = StoredNetwork::fitting(graph, fmt::format("_type_{}", type)))
      networks[type] = *own;
  }
  if (networks.empty())
    throw Error("the graph has no final_layer, so its head is of no kind that is implemented");
  const StoredNetwork& first = networks.begin()->second;

  Json settings{{"type", graph.kind()}};
  settings.update(first.settings(script));
  if (lacks_a_residual(first)) settings["tensorflow_residuals"] = true;
  if (graph.kind() == "dos") settings["numb_dos"] = first.outputs();
  if (graph.kind() == "polar") {
    settings["fit_diag"] = !is_full_matrix;
    settings["shift_diag"] = hint(script, "shift_diag", true);
  }
  if (is_tensor) {
    const Integers selected = graph.integers(graph.named("model_attr") + "/sel_type");
    if (std::ssize(selected) < types || !hint(script, "sel_type", Json::array()).empty())
      settings["sel_type"] = selected;
  }
  for (const std::string extra : {"fparam", "aparam"}) {
    const std::optional<Array> mean = variable_named(graph, "t_" + extra + "_avg");
    const std::optional<Array> scale = variable_named(graph, "t_" + extra + "_istd");
    if (!mean || !scale) continue;
    settings["numb_" + extra] = mean->size();
    blueprint.place("fitting." + extra + ".mean", *mean);
    blueprint.place("fitting." + extra + ".scale", *scale);
  }

  // An atom gives (network + bias) spread + shift.
  const Shape by_type{types, is_tensor ? 1 : first.outputs()};
  const auto table = [&](std::string_view name, double fallback) {
    const std::optional<Array> found = is_tensor ? std::nullopt : variable_named(graph, name);
    return found ? reshape(cast(constant(*found), DType::float64), by_type)
                 : full({DType::float64, by_type}, fallback);
  };
  const Tensor spreads = table("t_out_std", 1);
  const Array offsets =
      evaluate_on_cpu(table("t_bias_atom_e", 0) * spreads + table("t_out_bias", 0));
  if (!is_tensor) blueprint.place("offsets", offsets);

  Json pinned(types, Json());
  for (auto& [type, network] : networks) {
    // The graph takes M + Mᵀ, and we the mean of the two.
    scale_outputs(network, reshape(slice(spreads, 0, type, type + 1), {by_type[1]}) *
                               (is_full_matrix ? 2 : 1));
    network.place(blueprint, "fitting", type);
    // With atom_ener, the network also runs on a descriptor of zeros.
    if (graph.users(*network.layers[0].matrix).size() == 1) continue;
    if (!shared) pinned[type] = offsets.as<double>()[type];
    if (shared && (settings.contains("numb_fparam") || settings.contains("numb_aparam")))
      throw Error("atom_ener, with a type embedding and fparam or aparam, is not implemented");
  }
  if (graph.kind() == "ener" && pinned != Json(types, Json())) settings["atom_ener"] = pinned;
  blueprint.settings["fitting_net"] = settings;
}

}  // namespace deepwell::tensorflow
