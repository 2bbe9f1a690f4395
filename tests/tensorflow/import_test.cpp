#include "deepwell/nn/graph_module.h"
#include "deepwell/nn/tuning.h"
#include "support/errors.h"
#include "support/numbers.h"
#include "text_graph.h"

namespace deepwell::testing {
namespace {

using tensorflow::ImportedGraph;
using Names = std::vector<std::string>;
using List = std::vector<double>;

Feeds fed(const Dims& dims, const List& values) { return {.inputs = {{"x", Array(dims, values)}}}; }

/// y = tanh(x w + b)
TextGraph one_layer() {
  TextGraph graph;
  graph.node("layer/product", "MatMul",
             {graph.placeholder("x", "-1, 2"), graph.doubles("2, 2", "1, 2, 3, 4", "layer/w")});
  graph.node("y", "Tanh",
             {graph.node("layer/sum", "BiasAdd",
                         {"layer/product", graph.doubles("2", "0.5", "layer/b")})});
  return graph;
}

TEST_CASE("names, types, unknown lengths and modules carry over") {
  const ImportedGraph imported = one_layer().imported();
  CHECK(imported.outputs == Names{"y"});
  CHECK(imported.weights == Names{"layer/w", "layer/b"});
  CHECK(format_as(imported.graph.at("y").type()) == "float64[x.0, 2]");
  CHECK(imported.graph.at("layer/product")->scope == "layer");
  CHECK(stored_array(imported.graph.at("layer/b")).to_vector() == List{0.5, 0.5});
  CHECK(imported.graph.inputs().size() == 1);
}

TEST_CASE("nodes may come in any order, have several outputs, and wait for others") {
  TextGraph graph;
  graph.node("y", "Sub", {"halves:1", "halves:0", "^unused"});
  graph.node("halves", "Split", {graph.integers("", "0"), graph.placeholder("x", "-1")},
             {{"num_split", "i: 2"}});
  graph.node("unused", "Neg", {"x"});
  graph.node("both", "IdentityN", {"x", "halves:1"});
  const ImportedGraph imported = graph.imported();
  CHECK(imported.outputs == Names{"y", "both", "both:1"});
  CHECK(imported.control_inputs.at("y") == Names{"unused"});
  CHECK(imported.run(fed({4}, {1, 2, 4, 8}))[0].to_vector() == List{3, 6});
  CHECK_FAILS(imported.run(fed({3}, {1, 2, 4})), "the input 'x'");
}

TEST_CASE("one import serves inputs of any length, also where lengths are computed") {
  TextGraph graph;
  graph.placeholder("x", "-1");
  const auto sliced = [&](const char* name, const char* begin, const char* end) {
    return graph.node(
        name, "StridedSlice",
        {"x", graph.integers("1", begin), graph.integers("1", end), graph.integers("1", "1")});
  };
  graph.node("steps", "Sub", {sliced("later", "1", "1000"), sliced("earlier", "0", "-1")});
  const ImportedGraph imported = graph.imported();
  CHECK(imported.run(fed({3}, {1, 4, 9}))[0].to_vector() == List{3, 5});
  CHECK(imported.run(fed({2}, {1, 0}))[0].to_vector() == List{-1});
  CHECK_FAILS(imported.run({.inputs = {{"x", Array(DType::float64, {1002})}}}),
              "do not fit the graph");
}

TEST_CASE("a variable keeps its initial value, and only the initializer may assign to it") {
  TextGraph graph;
  graph.node("v", "VariableV2");
  graph.node("v/Assign", "Assign", {"v", graph.doubles("2", "1, 2")});
  graph.node("y", "Square", {"v"});
  const ImportedGraph imported = graph.imported();
  CHECK(imported.graph.variables().size() == 1);
  CHECK(imported.outputs == Names{"y"});
  CHECK(imported.run({})[0].to_vector() == List{1, 4});
  graph.node("step", "Assign", {"v", "y"});
  CHECK_FAILS(graph.imported(), "node 'step' (Assign): changing a variable is not implemented");
}

TEST_CASE("replacing an Identity leaves the other users of its source alone") {
  TextGraph graph;
  const std::string source = graph.node("source", "Relu", {graph.placeholder("x", "1")});
  graph.node("named", "Identity", {source});
  graph.node("other", "Neg", {source});
  ImportedGraph imported = graph.imported({{"named", "other"}});
  imported.graph.replace("named", constant(Array({1}, List{7})));
  const std::vector<Array> results = imported.run(fed({1}, {2}));
  CHECK(results[0].item() == 7);
  CHECK(results[1].item() == -2);
}

TEST_CASE("a node can be replaced by a new constant, and the graph rewritten and differentiated") {
  ImportedGraph imported = one_layer().imported();
  imported.graph.replace("layer/b", constant(Array({2}, List{-1, -2})));
  imported.graph.rewrite();
  const Feeds feeds = fed({1, 2}, {1, 0});
  CHECK(imported.run(feeds)[0].to_vector() == List{0, 0});
  CHECK(evaluate(grad(imported.graph.at("y"), imported.graph.at("x")), feeds).to_vector() ==
        List{3, 7});
}

TEST_CASE("a graph's weights become parameters, and take hooks") {
  const ImportedGraph imported = one_layer().imported();
  GraphModule module(imported.graph, imported.weights);
  LoraSettings lora;
  lora.rank = 1;
  CHECK(reparameterize(matching_weights(module, "layer/*"), lora, "lora") == 1);
  const Feeds feeds = fed({1, 2}, {0.1, -0.2});
  const Tensor y = module.traced().at("y");
  CHECK(identical(evaluate(y, feeds), imported.run(feeds)[0]));

  const std::vector<NamedVariable> trained = trainable_variables(module);
  REQUIRE(trained.size() == 3);
  CHECK(trained[1].path == "layer/w.lora.up");
  stored_array(trained[1].variable).assign(evaluate(grad(y, trained[1].variable), feeds));
  CHECK(max_difference(evaluate(y, feeds), imported.run(feeds)[0]) > 1e-6);
}

TEST_CASE("all that is not implemented is listed at once, and a mapping can be added") {
  TextGraph graph;
  graph.node("first", "Cube", {graph.placeholder("x", "")});
  graph.node("second", "Cube", {"first"});
  graph.node("other", "Conv2D", {graph.placeholder("image", "1", "DT_UINT8")});
  CHECK_FAILS(graph.imported(),
              ": Conv2D at other; Cube at first, second; Placeholder of DT_UINT8 at image");

  tensorflow::Operations operations = tensorflow::Operations::standard();
  operations.add("Cube", [](tensorflow::Operation& op) { return op[0] * square(op[0]); });
  CHECK(graph.imported({.outputs = {"second"}, .operations = &operations})
            .run(fed({}, {2}))[0]
            .item() == 512);
}

TEST_CASE("fields that we do not know are skipped, in both forms") {
  TextGraph graph;
  graph.text =
      "# A comment\nversions { producer: 27 } library { function { signature { name: 'f' } } }\n"
      "node { name: 'a' op: 'NoOp' device: '/cpu:0' experimental_type { type_id: TFT_ANY } }";
  CHECK(tensorflow::parse_graph_def(graph.text).at("a").op == "NoOp");
  using namespace std::string_literals;
  CHECK(tensorflow::parse_graph_def("\x0a\x0b\x0a\x01z\x12\x04NoOp\x78\x01\x22\x02\x08\x1b"s)
            .at("z")
            .op == "NoOp");
}

}  // namespace
}  // namespace deepwell::testing
