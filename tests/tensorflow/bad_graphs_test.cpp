#include "support/errors.h"
#include "text_graph.h"

namespace deepwell::testing {
namespace {

using tensorflow::parse_graph_def;

/// With x as float64[2, 3].
struct BadGraph : TextGraph {
  BadGraph() { placeholder("x", "2, 3"); }

  /// Adds the node y, and runs it.
  void run(const std::string& op, const std::vector<std::string>& inputs,
           const Attributes& attributes = {}) {
    TextGraph copy = *this;
    copy.node("y", op, inputs, attributes);
    copy.imported({{"y"}}).run({.inputs = {{"x", Array(DType::float64, {2, 3})}}});
  }
};

TEST_CASE_METHOD(BadGraph, "a graph that is cut off says so, wherever the cut is") {
  node("y", "AddV2", {"x", "z"});
  CHECK_FAILS(imported(), "node 'y' has the input \"z\", which is missing");
  doubles("", "1", "z");
  CHECK_NOTHROW(imported());
  for (std::size_t length = text.find('\n') + 2; length + 2 < text.size(); ++length) {
    CHECK_FAILS(parse_graph_def(text.substr(0, length)), "cut off");
  }
  CHECK_FAILS(parse_graph_def("\x0a\x09\x0a\x01z\x12\x04No"), "cut off");
  CHECK_FAILS(parse_graph_def(""), "not a TensorFlow GraphDef");
  CHECK_FAILS(parse_graph_def("versions { producer: 1 }"), "no nodes");
}

TEST_CASE_METHOD(BadGraph, "a cycle is named, through values and through control inputs") {
  node("a", "AddV2", {"x", "b"});
  node("b", "Neg", {"a"});
  CHECK_FAILS(imported(), "cycle through node 'a'");
  CHECK_FAILS(run("Neg", {"x", "^y"}), "cycle through node 'y'");
}

TEST_CASE_METHOD(BadGraph, "an inconsistent node is named") {
  CHECK_FAILS(run("MatMul", {"x", "x"}), "node 'y' (MatMul): [2, 3] times [2, 3]");
  CHECK_FAILS(run("AddV2", {"x", doubles("2", "1")}), "do not broadcast");
  CHECK_FAILS(run("AddV2", {"x", integers("", "1")}), "must have the same type");
  CHECK_FAILS(run("Neg", {"x"}, {{"T", "type: DT_FLOAT"}}), "declared for DT_FLOAT");
  CHECK_FAILS(run("AddV2", {"x"}), "needs more");
  CHECK_FAILS(run("Neg", {"x", "x"}), "it has 2 input(s), and takes 1");
  CHECK_FAILS(run("Neg", {"x:1"}), "'x' has no output 1");
  CHECK_FAILS(run("Cast", {"x"}), "the attribute 'DstT' is missing");
  CHECK_FAILS(run("Sum", {"x", integers("", "2")}), "no axis 2");
  CHECK_FAILS(run("Reshape", {"x", integers("2", "-1, 4")}), "cannot be cut");
  CHECK_FAILS(run("GatherV2", {"x", integers("", "2"), integers("", "0")}), "index 2 is outside");
  CHECK_FAILS(run("GatherNd", {"x", integers("2", "0, 3")}), "is outside");
  CHECK_FAILS(run("SegmentSum", {"x", integers("2", "1, 0")}), "must be sorted");
  CHECK_FAILS(run("Einsum", {"x"}, {{"equation", "s: 'ij->k'"}}), "no input has the label 'k'");
  CHECK_FAILS(imported({.known = {.inputs = {{"x", Array(DType::float64, {3})}}}}),
              "it takes float64[2, 3]");
  node("x", "NoOp");
  CHECK_FAILS(imported(), "two nodes have the name 'x'");
}

TEST_CASE("a constant must fit its shape and type") {
  const auto with_tensor = [](const std::string& fields) {
    TextGraph graph;
    graph.node("c", "Const", {}, {{"value", "tensor { dtype: DT_FLOAT " + fields + " }"}});
    return graph.imported();
  };
  CHECK_FAILS(with_tensor("float_val: [1, 2]"), "its value has 2 numbers");
  CHECK_FAILS(with_tensor("tensor_content: 'abc'"), "its value has 3 bytes");
  CHECK_FAILS(with_tensor("double_val: 1"), "numbers of another type");
  CHECK_FAILS(with_tensor("flaot_val: 1"), "flaot_val");
  CHECK_FAILS(with_tensor("tensor_shape { dim { size: -1 } }"), "no definite shape");
}

TEST_CASE_METHOD(BadGraph, "huge shapes are refused before they take memory") {
  CHECK_FAILS(run("Neg", {doubles("1000000, 1000000", "1")}), "is too large");
  CHECK_FAILS(run("Neg", {doubles("4000000000000, 4000000000000", "1")}), "too many");
  CHECK_FAILS(run("Tile", {"x", integers("2", "100000, 100000")}), "is too large");
  CHECK_FAILS(run("Split", {integers("", "0"), "x"}, {{"num_split", "i: 1000000000"}}), "parts");
  CHECK_FAILS(run("Assign", {"x", doubles("40000, 4000", "1")}), "far more data");
}

TEST_CASE_METHOD(BadGraph, "deep nesting is refused, and a long chain is no trouble") {
  std::string nested = "node { ";
  for (int depth = 0; depth < 20000; ++depth) nested += "a { ";
  CHECK_FAILS(parse_graph_def(nested), "too deep");

  std::string last = "x";
  for (int link = 0; link < 3000; ++link) last = node(fmt::format("link{}", link), "Neg", {last});
  CHECK(imported().outputs == std::vector{last});
}

}  // namespace
}  // namespace deepwell::testing
