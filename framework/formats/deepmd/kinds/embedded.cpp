#include "deepwell/formats/deepmd/kinds/embedded.h"

#include "deepwell/base/error.h"

namespace deepwell::deepmd {
namespace {

const Keys kCommonKeys{"concat_output_tebd", "use_econf_tebd", "exclude_types", "env_protection",
                       "trainable"};
const Keys kBlockKeys{"rcut",      "rcut_smth",           "neuron",       "tebd_dim",
                      "resnet_dt", "activation_function", "set_davg_zero"};
const Keys kAttentionKeys{"scaling_factor", "normalize", "temperature"};
const Keys kTwoBodyKeys{"axis_neuron", "type_one_side", "attn",
                        "attn_layer",  "attn_dotr",     "ln_eps"};

Json block_settings(const Json& tree, int newest, std::initializer_list<Keys> more) {
  Json settings = embedded_types_settings(tree, newest);
  settings["sel"] = slot_count(tree.at("sel"));
  settings.update(pick(tree, kBlockKeys));
  for (const Keys keys : more) settings.update(pick(tree, keys));
  return settings;
}

/// A descriptor that is one block, which PyTorch calls `name`.
Part describe_lone_block(const Part& part, const Json& settings, int version, const char* name) {
  describe_embedded_types(part, settings, version);
  part.set_from(settings, kBlockKeys);
  part.note("sel", Json::array({slot_count(settings.at("sel"))}));
  Part block = part.child({"", name, ""});
  describe_block(block, settings, {}, settings);
  return block;
}

/// Each level of the attention repeats the settings.
void restate_attention(const Part& part, const Json& settings) {
  part.note("nnei", slot_count(settings.at("sel")));
  part.set("embed_dim", settings.at("neuron").back());
  part.set("hidden_dim", settings.at("attn"));
  part.set("dotr", settings.at("attn_dotr"));
  part.set("do_mask", false);
  part.set_from(settings, kAttentionKeys);
  part.note("precision", part.precision());
}

void describe_attention(const Part& stack, const Json& settings) {
  const auto restate_with_norm = [&](const Part& part) {
    restate_attention(part, settings);
    part.note("trainable_ln", true);
    part.set_from(settings, {"ln_eps"});
  };
  stack.classify("NeighborGatedAttention", 1);
  stack.set("layer_num", settings.at("attn_layer"));
  restate_with_norm(stack);
  stack.set("attention_layers", Json::array());
  for (std::int64_t index = 0; index < settings.at("attn_layer"); ++index) {
    const Part layer = stack.child({"attention_layers", "attention_layers", ""}).item(index);
    restate_with_norm(layer);
    describe_layer_norm(layer.child({"attn_layer_norm", "attn_layer_norm", "norm"}),
                        settings.at("ln_eps"));
    const Part attention = layer.child({"attention_layer", "attention_layer", ""});
    restate_attention(attention, settings);
    attention.set("num_heads", 1);
    attention.set("bias", true);
    attention.set("smooth", settings.value("smooth_type_embedding", true));
    describe_linear(attention.child({"in_proj", "in_proj", "input"}));
    describe_linear(attention.child({"out_proj", "out_proj", "output"}));
  }
}

void describe_dpa1(const Part& part, const Json& settings) {
  const Part block = describe_lone_block(part, settings, 2, "se_atten");
  part.set_from(settings, kTwoBodyKeys);
  part.set_from(settings, kAttentionKeys);
  part.set_from(settings, {"use_tebd_bias"});
  part.set("attn_mask", false);
  part.note("trainable_ln", true);
  part.set("spin", nullptr);
  part.accept("lmax", 1);
  describe_attention(block.child({"attention_layers", "dpa1_attention", "attention"}), settings);
}

}  // namespace

Json embedded_types_settings(const Json& tree, int newest) {
  if (tree.at("@version") > newest)
    throw Error("@version {} is not implemented", tree.at("@version").dump());
  Json settings = pick(tree, kCommonKeys);
  settings.update(pick(tree, {"precision"}));
  settings["use_tebd_bias"] = tree.at("type_embedding").value("use_tebd_bias", true);
  return settings;
}

void describe_embedded_types(const Part& part, const Json& settings, int version) {
  part.classify("Descriptor", version);
  part.set("ntypes", part.types().count);
  part.set_from(settings, kCommonKeys);
  part.note("precision", part.precision());
  part.note("type_map", part.type_map());
  describe_type_embedding(part.child("type_embedding"), part.types(),
                          settings.at("use_econf_tebd") == true);
}

void describe_type_embedding(const Part& part, const Types& types, bool from_configurations) {
  const Json network{{"neuron", Json::array({part.own("layers.0.weight").dims()[2]})},
                     {"resnet_dt", false},
                     {"activation_function", "Linear"}};
  part.classify("TypeEmbedNet", 2);
  part.set("ntypes", types.count);
  part.set_from(network, {"neuron", "resnet_dt", "activation_function"});
  part.note("precision", part.precision());
  part.note("trainable", true);
  part.note("padding", true);
  part.set("use_econf_tebd", from_configurations);
  part.set("use_tebd_bias", part.has_own("layers.0.bias"));
  part.note("type_map", types.names.empty() ? Json() : Json(types.names));
  describe_network(part.child({"embedding", "embedding.embedding_net", ""}), network);
}

void describe_block(const Part& part, const Json& settings, const ListKeys& keys,
                    const Json& network) {
  describe_environment(part, settings, keys);
  describe_networks(part.child({"embeddings", "filter_layers", "embedding"}), network, 0);
  if (const Part gate = part.child({"embeddings_strip", "filter_layers_strip", "gate"});
      gate.has_own("layers.0.weight")) {
    describe_networks(gate, network, 0);
  }
  if (const char* convention = "vacancies_follow_first_atom"; part.has_own(convention)) {
    part.own(convention).assign(Array::scalar(1.0));
  }
}

Kind se_e3_tebd_kind() {
  return {"se_e3_tebd",
          {"se_e3_tebd"},
          [](const Json& tree) { return block_settings(tree, 2, {{"tebd_input_mode", "smooth"}}); },
          [](const Part& part, const Json& settings) {
            describe_lone_block(part, settings, 1, "se_ttebd");
            part.set_from(settings, {"tebd_input_mode", "smooth"});
            part.accept("use_tebd_bias", settings.at("use_tebd_bias"));
          }};
}

Kind dpa1_kind() {
  return {
      "se_atten",
      {"dpa1", "se_atten"},
      [](const Json& tree) {
        return block_settings(
            tree, 4,
            {kTwoBodyKeys, kAttentionKeys, {"lmax", "tebd_input_mode", "smooth_type_embedding"}});
      },
      [](const Part& part, const Json& settings) {
        describe_dpa1(part, settings);
        part.set_from(settings, {"tebd_input_mode", "smooth_type_embedding"});
      }};
}

Kind se_atten_v2_kind() {
  return {"se_atten_v2",
          {"se_atten_v2"},
          [](const Json& tree) {
            return block_settings(tree, 4, {kTwoBodyKeys, kAttentionKeys, {"lmax"}});
          },
          describe_dpa1};
}

}  // namespace deepwell::deepmd
