#include <catch2/generators/catch_generators.hpp>

#include "deepwell/datasets/systems.h"
#include "deepwell/formats/model_file.h"
#include "deepwell/potential/evaluator.h"
#include "deepwell/tensorflow/potentials/rebuild.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/instruction_sets.h"
#include "support/numbers.h"

namespace deepwell {
namespace {

using tensorflow::NodeDef;

Path frozen_case(const std::string& name) {
  return testing::shared_path("reference/tensorflow") / name;
}

void check_frozen_labels(const Model& model, const std::string& name, Tables tables,
                         double tolerance) {
  Evaluator evaluator(model, tables);
  std::vector<Field> fields = model.input_fields();
  fields.insert(fields.end(), evaluator.fields().begin(), evaluator.fields().end());
  std::vector<System> systems = read_systems(frozen_case(name) / "expected", fields);
  REQUIRE(systems.size() == 3);
  for (System& system : systems) {
    if (!model.types().names.empty()) apply_type_map(system, model.types().names);
    for (const Frame& frame : system.frames) {
      for (const auto& [label, predicted] : evaluator(frame).fields) {
        if (label == "virial" && !frame.cell.any_periodic()) continue;
        INFO(frame.origin << ": " << label);
        CHECK(testing::max_difference(predicted, frame.fields.at(label)) < tolerance);
      }
    }
  }
}

/// The nodes of a frozen model, to be edited.
struct Edited {
  explicit Edited(const std::string& name)
      : nodes(tensorflow::read_graph_def(frozen_case(name) / "model.pb").nodes()) {}

  NodeDef& operator[](const std::string& name) {
    return *std::ranges::find(nodes, name, &NodeDef::name);
  }
  /// Puts `op` between a node and its first input.
  void insert_before(const std::string& user, const std::string& name, const std::string& op) {
    const tensorflow::Port source = std::exchange((*this)[user].inputs[0], {name});
    nodes.push_back({name, op, {source}});
  }
  std::unique_ptr<Model> rebuilt() const { return rebuild_potential(tensorflow::GraphDef(nodes)); }

  std::vector<NodeDef> nodes;
};

TEST_CASE("frozen TensorFlow models match DeePMD-kit, and so do their .dw files") {
  const std::string name = GENERATE(
      "deeppot", "deeppot-r", "fparam_aparam", "deepdipole", "deeppolar", "deepdos", "se_e2_a_tebd",
      "se_atten_no_atten_1", "se_e2_a", "se_atten_v2", "se_e3", "hybrid", "se_e2_a-compressed");
  CAPTURE(name);
  const std::unique_ptr<Model> model = load_model(frozen_case(name) / "model.pb");
  testing::on_each_instruction_set(
      [&] { check_frozen_labels(*model, name, Tables::always, 1e-8); });
  const testing::ScratchFolder scratch;
  export_model(scratch / "model.dw", *model);
  check_frozen_labels(*load_model(scratch / "model.dw"), name, Tables::never, 1e-9);
}

TEST_CASE("the text form of a frozen model is the same model") {
  const State binary = state_of(*load_model(frozen_case("deeppot") / "model.pb"));
  for (const auto& [path, array] : state_of(*load_model(frozen_case("deeppot") / "model.pbtxt"))) {
    CHECK(identical(array, binary.at(path)));
  }
}

TEST_CASE("the training script changes no result, be it missing or wrong") {
  const std::string name = GENERATE("hybrid", "se_atten_v2");
  Edited graph(name);
  std::get<tensorflow::StoredTensor>(graph["train_attr/training_script"].attributes["value"])
      .strings = {GENERATE(
      "",
      R"({"model": {"descriptor": {"type": 3, "attn": 1}, "fitting_net": {"activation_function": "relu"}}})")};
  check_frozen_labels(*graph.rebuilt(), name, Tables::never, 1e-9);
}

TEST_CASE("a frozen model is exported only where DeePMD-kit's other back ends agree with it") {
  const testing::ScratchFolder scratch;
  export_model(scratch / "model.dp", *load_model(frozen_case("fparam_aparam") / "model.pb"));
  check_frozen_labels(*load_model(scratch / "model.dp"), "fparam_aparam", Tables::never, 1e-9);
  const auto [name, words] =
      GENERATE(table<std::string, std::string>({{"se_e2_a_tebd", "type_embedding"},
                                                {"se_atten_v2", "attention"},
                                                {"se_e2_a-compressed", "compressed_pieces"}}));
  CHECK_FAILS(export_model(scratch / "model.dp", *load_model(frozen_case(name) / "model.pb")),
              words);
}

TEST_CASE("a frozen graph with anything that its model would not reproduce is refused by name") {
  Edited graph("deeppot");
  SECTION("a foreign operation") {
    graph["layer_1_type_0/Tanh"].op = "Elu";
    CHECK_FAILS(graph.rebuilt(), "Elu at layer_1_type_0/Tanh");
  }
  SECTION("one layer with another activation") {
    graph["layer_1_type_0/Tanh"].op = "Relu";
    CHECK_FAILS(graph.rebuilt(), "'layer_1_type_0/matrix' is followed by relu");
  }
  SECTION("a familiar operation in the head") {
    graph.insert_before("layer_1_type_1/MatMul", "flip", "Neg");
    CHECK_FAILS(graph.rebuilt(), "have no 'flip' (Neg)");
  }
  SECTION("another divisor in the descriptor") {
    std::get<tensorflow::StoredTensor>(graph["filter_type_0/mul/y"].attributes["value"]).numbers =
        Array({1}, std::vector{0.00725});
    CHECK_FAILS(graph.rebuilt(), "before node 'o_descriptor'");
  }
  SECTION("forces that are not the energy's") {
    graph.insert_before("o_force", "push", "Neg");
    CHECK_FAILS(graph.rebuilt(), "node 'push' (Neg) changes the energy or its derivatives");
  }
  SECTION("a modifier") {
    const tensorflow::StoredTensor type{.strings = {"dipole_charge"}};
    graph.nodes.push_back(
        {.name = "modifier_attr/type", .op = "Const", .attributes = {{"value", type}}});
    CHECK_FAILS(graph.rebuilt(), "dipole_charge");
  }
}

}  // namespace
}  // namespace deepwell
