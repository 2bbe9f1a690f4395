#include "deepwell/formats/deepmd/kinds/embedded.h"

namespace deepwell::deepmd {
namespace {

/// A linear layer that the settings may leave out.
void describe_if_present(const Part& layer, const char* theirs, const char* own) {
  const Part part = layer.child({theirs, theirs, own});
  if (part.has_own("weight")) describe_linear(part);
}

void describe_residual(const Part& layer, const Json& settings, const std::string& theirs,
                       const std::string& own) {
  if (settings.at("update_style") != "res_residual") return;
  layer.set("@variables/" + theirs, Json::array());
  for (int index = 0; layer.has_own(fmt::format("{}.{}", own, index)); ++index) {
    layer.array({fmt::format("{}/{}", theirs, index), fmt::format("{}.{}", theirs, index),
                 fmt::format("{}.{}", own, index)});
  }
}

/// A section of settings, which the tree has under the same keys but for those that are only read.
void describe_arguments(const Part& part, Json arguments, Keys read_only = {}) {
  for (const char* key : read_only) arguments.erase(key);
  for (const auto& [key, value] : arguments.items()) {
    part.set(key, key.ends_with("sel") && value.is_array() ? Json(slot_count(value)) : value);
  }
}

// DPA-2

const Keys kDpa2Keys{"smooth", "add_tebd_to_repinit_out"};

Json dpa2_settings(const Json& tree) {
  Json settings = embedded_types_settings(tree, 4);
  settings.update(pick(tree, kDpa2Keys));
  settings["repinit"] = tree.at("repinit_args");
  settings["repformer"] = tree.at("repformer_args");
  if (tree.at("@version") < 3) {
    for (const char* later : {"use_sqrt_nnei", "g1_out_conv", "g1_out_mlp"}) {
      settings["repformer"][later] = false;
    }
  }
  return settings;
}

void describe_attention_head(const Part& part, const char* name, const Json& inputs,
                             const Json& heads) {
  part.classify(name, 1);
  part.set("input_dim", inputs);
  part.set("head_num", heads);
  part.note("precision", part.precision());
}

void describe_repformer_attention(const Part& layer, const Json& settings, const Json& smooth) {
  const auto describe_softmax = [&](const Part& part, const Json& width) {
    part.set("hidden_dim", width);
    part.set("smooth", smooth);
    part.set("attnw_shift", 20.0);
  };
  if (const Part part = layer.child({"loc_attn", "loc_attn", "atom_attention"});
      part.has_own("query.weight")) {
    describe_attention_head(part, "LocalAtten", settings.at("g1_dim"), settings.at("attn1_nhead"));
    describe_softmax(part, settings.at("attn1_hidden"));
    describe_if_present(part, "mapq", "query");
    describe_if_present(part, "mapkv", "key_value");
    describe_if_present(part, "head_map", "output");
  }

  // Our one module is four of theirs.
  const auto piece = [&](const char* key, const char* name) {
    Part part = layer.child({key, key, "edge_attention"});
    describe_attention_head(part, name, settings.at("g2_dim"), settings.at("attn2_nhead"));
    return part;
  };
  if (layer.has_own("edge_attention.query_key.weight")) {
    const Part part = piece("attn2g_map", "Atten2Map");
    describe_softmax(part, settings.at("attn2_hidden"));
    part.set("has_gate", settings.at("attn2_has_gate"));
    describe_if_present(part, "mapqk", "query_key");
  }
  if (layer.has_own("edge_attention.value.weight")) {
    const Part part = piece("attn2_mh_apply", "Atten2MultiHeadApply");
    describe_if_present(part, "mapv", "value");
    describe_if_present(part, "head_map", "output");
    describe_layer_norm(layer.child({"attn2_lm", "attn2_lm", "edge_attention.norm"}),
                        settings.at("ln_eps"));
  }
  if (layer.has_own("edge_attention.vector_output.weight")) {
    describe_if_present(piece("attn2_ev_apply", "Atten2EquiVarApply"), "head_map", "vector_output");
  }
}

void describe_repformer_layer(const Part& layer, const Json& settings, const Json& smooth) {
  const bool updates_edges = layer.has_own("g2_self.weight");
  layer.classify("RepformerLayer", 2);
  layer.note("sel", Json::array({slot_count(settings.at("nsel"))}));
  layer.set("ntypes", layer.types().count);
  layer.set("update_chnnl_2", updates_edges);
  for (const char* key : {"update_g2_has_g1g1", "update_g2_has_attn", "update_h2"}) {
    layer.set(key, updates_edges && settings.at(key) == true);
  }
  layer.set_from(settings, {"rcut",
                            "rcut_smth",
                            "g1_dim",
                            "g2_dim",
                            "axis_neuron",
                            "update_g1_has_conv",
                            "update_g1_has_drrd",
                            "update_g1_has_grrg",
                            "update_g1_has_attn",
                            "attn1_hidden",
                            "attn1_nhead",
                            "attn2_hidden",
                            "attn2_nhead",
                            "attn2_has_gate",
                            "activation_function",
                            "update_style",
                            "use_sqrt_nnei",
                            "g1_out_conv",
                            "g1_out_mlp",
                            "ln_eps"});
  layer.set("smooth", smooth);
  layer.note("precision", layer.precision());
  layer.note("trainable_ln", true);

  describe_if_present(layer, "linear1", "g1_mixer");
  describe_if_present(layer, "linear2", "g2_self");
  describe_if_present(layer, "g1_self_mlp", "g1_self");
  describe_if_present(layer, "proj_g1g2", "convolution");
  describe_if_present(layer, "proj_g1g1g2", "g2_from_atoms");
  describe_repformer_attention(layer, settings, smooth);
  for (const char* name : {"g1_residual", "g2_residual", "h2_residual"}) {
    describe_residual(layer, settings, name, name);
  }
}

void describe_dpa2(const Part& part, const Json& settings) {
  const Json& repinit = settings.at("repinit");
  const Json& repformer = settings.at("repformer");
  describe_embedded_types(part, settings, 3);
  part.set_from(settings, kDpa2Keys);
  part.set_from(settings, {"use_tebd_bias"});
  describe_arguments(part.child("repinit_args"), repinit);
  describe_arguments(part.child("repformer_args"), repformer);
  part.note("repformer_args/trainable_ln", true);
  part.overlook({"repformer_args/ln_eps"});  // It may be null. Each layer has the number.

  describe_block(part.child({"repinit_variable", "repinit", "two_body"}), repinit, {.sel = "nsel"},
                 repinit);
  if (repinit.at("use_three_body") == true) {
    Json network = repinit;
    network["neuron"] = repinit.at("three_body_neuron");
    describe_block(part.child({"repinit_three_body_variable", "repinit_three_body", "three_body"}),
                   repinit, {"three_body_sel", "three_body_rcut", "three_body_rcut_smth"}, network);
  }
  const char* resize = "g1_shape_tranform";  // So it is spelt there.
  part.child(resize).classify("Identity", 1);
  describe_if_present(part, resize, "resize");
  describe_if_present(part, "tebd_transform", "from_type");

  const Part layers = part.child({"repformers_variable", "repformers", ""});
  describe_environment(layers, repformer, {.sel = "nsel"});
  describe_if_present(layers, "g2_embd", "edge_embedding");
  layers.set("repformer_layers", Json::array());
  for (std::int64_t index = 0; index < repformer.at("nlayers"); ++index) {
    describe_repformer_layer(layers.child({"repformer_layers", "layers", "layers"}).item(index),
                             repformer, settings.at("smooth"));
  }
}

// DPA-3

const Keys kDpa3Keys{"activation_function", "add_chg_spin_ebd", "default_chg_spin"};

Json dpa3_settings(const Json& tree) {
  Json settings = embedded_types_settings(tree, 2);
  settings.update(pick(tree, kDpa3Keys));
  settings["repflow"] = tree.at("repflow_args");
  return settings;
}

void describe_repflow_layer(const Part& layer, const Json& settings, const Json& activation) {
  layer.classify("RepFlowLayer", 2);
  layer.note("e_sel", Json::array({slot_count(settings.at("e_sel"))}));
  layer.set("a_sel", slot_count(settings.at("a_sel")));
  layer.set("ntypes", layer.types().count);
  layer.set_from(settings, {"e_rcut",
                            "e_rcut_smth",
                            "a_rcut",
                            "a_rcut_smth",
                            "n_dim",
                            "e_dim",
                            "a_dim",
                            "a_compress_rate",
                            "a_compress_e_rate",
                            "a_compress_use_split",
                            "n_multi_edge_message",
                            "axis_neuron",
                            "update_angle",
                            "update_style",
                            "update_residual",
                            "update_residual_init",
                            "smooth_edge_update",
                            "use_dynamic_sel",
                            "sel_reduce_factor",
                            "sequential_update"});
  layer.set("activation_function", activation);
  layer.note("precision", layer.precision());
  layer.note("optim_update", true);

  describe_if_present(layer, "node_self_mlp", "node_self");
  describe_if_present(layer, "node_sym_linear", "node_from_moments");
  describe_if_present(layer, "node_edge_linear", "node_from_edges");
  describe_if_present(layer, "edge_self_linear", "edge_self");
  describe_if_present(layer, "edge_angle_linear1", "angle_to_edge");
  describe_if_present(layer, "edge_angle_linear2", "edge_from_angles");
  describe_if_present(layer, "angle_self_linear", "angle_self");
  describe_if_present(layer, "a_compress_n_linear", "compress_nodes");
  describe_if_present(layer, "a_compress_e_linear", "compress_edges");
  describe_residual(layer, settings, "n_residual", "node_residual");
  describe_residual(layer, settings, "e_residual", "edge_residual");
  describe_residual(layer, settings, "a_residual", "angle_residual");
}

void describe_dpa3(const Part& part, const Json& settings) {
  const Json& repflow = settings.at("repflow");
  describe_embedded_types(part, settings, 2);
  part.set_from(settings, kDpa3Keys);
  part.set_from(settings, {"use_tebd_bias"});
  part.note("use_loc_mapping", true);
  describe_arguments(part.child("repflow_args"), repflow, {"skip_stat"});
  part.note("repflow_args/optim_update", true);
  part.overlook({"repflow_args/skip_stat"});

  if (settings.at("add_chg_spin_ebd") == true) {
    for (const Step& step : {Step("chg_embedding", "chg_embedding", "charge_spin.charges"),
                             Step("spin_embedding", "spin_embedding", "charge_spin.spins")}) {
      const Part embedding = part.child(step);
      describe_type_embedding(embedding, {embedding.own("layers.0.weight").dims()[1]}, false);
    }
    describe_if_present(part, "mix_cs_mlp", "charge_spin.mixer");
  }

  const Part layers = part.child({"repflow_variable", "repflows", ""});
  describe_environment(layers, repflow, {"e_sel", "e_rcut", "e_rcut_smth"});
  describe_if_present(layers, "edge_embd", "edge_embedding");
  describe_if_present(layers, "angle_embd", "angle_embedding");
  layers.set("repflow_layers", Json::array());
  for (std::int64_t index = 0; index < repflow.at("nlayers"); ++index) {
    describe_repflow_layer(layers.child({"repflow_layers", "layers", "layers"}).item(index),
                           repflow, settings.at("activation_function"));
  }
}

}  // namespace

Kind dpa2_kind() { return {"dpa2", {"dpa2"}, dpa2_settings, describe_dpa2}; }

Kind dpa3_kind() { return {"dpa3", {"dpa3"}, dpa3_settings, describe_dpa3}; }

}  // namespace deepwell::deepmd
