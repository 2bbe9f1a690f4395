#include "deepwell/tensorflow/potentials/networks.h"

#include <algorithm>

namespace deepwell::tensorflow {
namespace {

StoredNetwork::Layer read_layer(const FrozenGraph& graph, const std::string& matrix,
                                const std::string& bias, const std::string& timestep) {
  StoredNetwork::Layer layer{&graph.definition.at(matrix), graph.array(matrix)};
  if (layer.weight.dims().rank() != 2) throw Error("'{}' is not a matrix", matrix);
  if (graph.has(bias)) layer.bias = graph.array(bias);
  if (graph.has(timestep)) layer.timestep = graph.array(timestep);
  return layer;
}

const NodeDef& first_user(const FrozenGraph& graph, const NodeDef& node) {
  const NodeList users = graph.users(node);
  if (users.empty()) throw Error("nothing uses '{}'", node.name);
  return *users[0];
}

/// By the operations that take the layer's sum.
std::string activation_of(const FrozenGraph& graph, const StoredNetwork::Layer& layer) {
  const NodeDef& product = first_user(graph, *layer.matrix);
  std::map<std::string, const NodeDef*> next;
  for (const NodeDef* user : graph.users(layer.bias ? first_user(graph, product) : product)) {
    next[user->op] = user;
  }
  if (next.contains("Less")) return fmt::format("silut:{}", graph.array(*next["Less"], 1).item());
  if (next.contains("Sigmoid")) return next.contains("Mul") ? "silu" : "sigmoid";
  if (next.contains("Pow")) {
    const std::string& power = next["Pow"]->name;
    const bool is_rounded = graph.has(power.substr(0, power.rfind('/')) + "/Cast");
    return is_rounded && power.find("elu") != std::string::npos ? "gelu_tf32" : "gelu_tf";
  }
  if (next.contains("Gelu") || next.contains("GeluCustom")) return "gelu";
  for (const char* plain : {"Tanh", "Relu", "Relu6", "Softplus"}) {
    if (next.contains(plain)) return lowercase(plain);
  }
  return "none";
}

void find_activation(const FrozenGraph& graph, StoredNetwork& network) {
  for (const StoredNetwork::Layer& layer : network.layers) {
    const std::string own = activation_of(graph, layer);
    if (network.activation.empty()) network.activation = own;
    if (own == network.activation) continue;
    throw Error("'{}' is followed by {}, and an earlier layer by {}, which is not implemented",
                layer.matrix->name, own, network.activation);
  }
}

/// The script's name for the function, if it means the same.
std::string spelt_as_in(const Json& script, const std::string& activation) {
  std::string given = hint(script, "activation_function", "tanh");
  const std::string lower = lowercase(given);
  const bool is_alias =
      (activation == "none" && lower == "linear") || (activation == "silut:3" && lower == "silut");
  if (activation.empty() || is_alias || lower == activation) return given;
  return activation;
}

}  // namespace

std::optional<StoredNetwork> StoredNetwork::embedding(const FrozenGraph& graph,
                                                      const std::string& scope,
                                                      const std::string& ending) {
  StoredNetwork network;
  const auto next = [&](std::string_view variable) {
    return fmt::format("{}/{}_{}{}", scope, variable, network.layers.size() + 1, ending);
  };
  while (graph.has(next("matrix"))) {
    network.layers.push_back(read_layer(graph, next("matrix"), next("bias"), next("idt")));
  }
  if (network.layers.empty()) return std::nullopt;
  find_activation(graph, network);
  return network;
}

std::optional<StoredNetwork> StoredNetwork::fitting(const FrozenGraph& graph,
                                                    const std::string& ending) {
  StoredNetwork network;
  const auto add = [&](const std::string& layer) {
    const std::string scope = graph.named(layer + ending);
    if (!graph.has(scope + "/matrix")) return false;
    network.layers.push_back(read_layer(graph, scope + "/matrix", scope + "/bias", scope + "/idt"));
    return true;
  };
  while (add(fmt::format("layer_{}", network.layers.size()))) continue;
  find_activation(graph, network);
  network.has_output_layer = add("final_layer");
  return network.has_output_layer ? std::optional(network) : std::nullopt;
}

Json StoredNetwork::settings(const Json& script) const {
  Integers widths;
  bool has_timesteps = false;
  bool would_show_them = false;
  for (const Layer& layer : std::span(layers).first(layers.size() - (has_output_layer ? 1 : 0))) {
    const Dims& dims = layer.weight.dims();
    would_show_them |= has_output_layer ? !widths.empty() && dims[0] == dims[1]
                                        : dims[0] == dims[1] || 2 * dims[0] == dims[1];
    has_timesteps |= layer.timestep.has_value();
    widths.push_back(dims[1]);
  }
  return {{"neuron", widths},
          {"resnet_dt",
           would_show_them ? Json(has_timesteps) : hint(script, "resnet_dt", has_output_layer)},
          {"activation_function", spelt_as_in(script, activation)},
          {"precision", precision_name(layers[0].weight.dtype())}};
}

void StoredNetwork::place(Blueprint& blueprint, const std::string& path,
                          std::int64_t member) const {
  for (std::size_t index = 0; index < layers.size(); ++index) {
    const Layer& layer = layers[index];
    const std::string place = fmt::format("{}.layers.{}.", path, index);
    blueprint.place(place + "weight", layer.weight, member);
    if (layer.bias) blueprint.place(place + "bias", *layer.bias, member);
    if (layer.timestep) blueprint.place(place + "timestep", *layer.timestep, member);
  }
}

std::string precision_name(DType dtype) {
  if (dtype != DType::float32 && dtype != DType::float64) {
    throw Error("the precision {} is not implemented for frozen graphs", dtype);
  }
  return std::string(format_as(dtype));
}

}  // namespace deepwell::tensorflow
