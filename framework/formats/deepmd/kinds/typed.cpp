#include "deepwell/formats/deepmd/kinds.h"
#include "deepwell/formats/deepmd/layers.h"

namespace deepwell::deepmd {
namespace {

const Keys kTypedKeys{"rcut",          "rcut_smth",      "sel",
                      "neuron",        "resnet_dt",      "set_davg_zero",
                      "exclude_types", "env_protection", "activation_function",
                      "trainable"};

Json typed_settings(const Json& tree) {
  expect(tree, "@version", {1, 2, 3});
  Json settings = pick(tree, kTypedKeys);
  settings.update(pick(tree, {"precision"}));
  return settings;
}

/// `block` is PyTorch's module inside the descriptor.
void describe_typed(const Part& descriptor, const Json& settings, const char* block, int type_axes,
                    MemberOf member_of = nullptr) {
  const Part part = descriptor.child({"", block, ""});
  part.classify("Descriptor", 2);
  part.set_from(settings, kTypedKeys);
  part.note("precision", part.precision());
  part.note("type_map", part.type_map());
  describe_environment(part, settings);
  describe_networks(part.child({"embeddings", "filter_layers", "embedding"}), settings, type_axes,
                    member_of);
}

/// Network a + b T serves the types a and b, if a ≤ b.
std::optional<std::int64_t> unordered_pair(std::int64_t index, std::int64_t type_count) {
  const std::int64_t low = index % type_count;
  const std::int64_t high = index / type_count;
  return low <= high ? std::optional(high * (high + 1) / 2 + low) : std::nullopt;
}

}  // namespace

Kind se_e2_a_kind() {
  return {"se_e2_a",
          {"se_e2_a", "se_a"},
          [](const Json& tree) {
            Json settings = typed_settings(tree);
            settings.update(pick(tree, {"axis_neuron", "type_one_side"}));
            return settings;
          },
          [](const Part& part, const Json& settings) {
            describe_typed(part, settings, "sea", settings.at("type_one_side") == true ? 1 : 2);
            part.set_from(settings, {"axis_neuron", "type_one_side"});
            part.set("spin", nullptr);
          }};
}

Kind se_e2_r_kind() {
  return {
      "se_e2_r", {"se_r", "se_e2_r"}, typed_settings, [](const Part& part, const Json& settings) {
        describe_typed(part, settings, "", 1);
        part.set("type_one_side", true);
        part.set("spin", nullptr);
      }};
}

Kind se_e3_kind() {
  return {"se_e3",
          {"se_e3", "se_t", "se_at", "se_a_3be"},
          typed_settings,
          [](const Part& part, const Json& settings) {
            describe_typed(part, settings, "seat", 2, unordered_pair);
          }};
}

}  // namespace deepwell::deepmd
