#include "deepwell/potential/lora_policy.h"

#include <algorithm>

namespace deepwell {
namespace {

bool mentions(std::string_view path, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words,
                             [&](std::string_view word) { return path.find(word) != path.npos; });
}

}  // namespace

LoraRole adapt_matrices(std::string_view path, const Dims& dims) {
  if (mentions(path, {"type_embedding."})) return LoraRole::freeze;
  const bool is_matrix = path.ends_with("weight") && dims.rank() == 3 && dims[1] > 1 && dims[2] > 1;
  return is_matrix ? LoraRole::adapt : LoraRole::train;
}

LoraRole adapt_equivariant_layers(std::string_view path, const Dims& /*dims*/) {
  if (mentions(path, {"adam_type_embedding", "adam_freqs", "gate_linear."}))
    return LoraRole::freeze;
  if (mentions(path, {".degree_weight", ".weight_m"})) {
    return mentions(path, {"frame_expand.", "frame_contract."}) ? LoraRole::freeze
                                                                : LoraRole::adapt;
  }
  const bool trains =
      mentions(path, {"fitting.", "radial_embedding.", "radial_hidden_proj.", "env_seed_embedding.",
                      "film_", "attn_", "focus_compete", "adam_scale", "layer_scales", "bias"});
  return trains ? LoraRole::train : LoraRole::freeze;
}

void apply_lora(Module& model, const LoraSettings& settings, LoraPolicy policy) {
  std::vector<NamedParameter> adapted;
  for (const NamedParameter& named : matching_weights(model, "*")) {
    Parameter& weight = *named.second;
    const LoraRole role = policy(named.first, weight.array().dims());
    if (role == LoraRole::adapt && weight.trainable()) adapted.push_back(named);
    if (role == LoraRole::freeze) weight.set_trainable(false);
  }
  if (reparameterize(adapted, settings, "lora") == 0)
    throw Error("lora: the model has no trainable matrix");
}

}  // namespace deepwell
