#include "deepwell/graph/graph.h"

#include "deepwell/graph/ops.h"
#include "deepwell/runtime/program.h"
#include "support/errors.h"

namespace deepwell {
namespace {

/// y = tanh(x * weight), and a node that nothing uses.
Graph example() {
  const Tensor x = input("x", DType::float32, {Extent::symbol("rows"), 2});
  const Tensor product = x * variable(Array({2}, std::vector{2.0F, 3.0F}), "weight");
  Graph graph;
  graph.add(product, "product");
  graph.add(slice(x, 1, 0, 1), "spare");
  graph.add_output(tanh(product), "y");
  return graph;
}

std::vector<double> at_ones(const Tensor& tensor) {
  return evaluate(tensor, {.inputs = {{"x", Array({1, 2}, std::vector{1.0F, 1.0F})}}}).to_vector();
}

TEST_CASE("a graph names, lists and prints its nodes") {
  const Graph graph = example();
  CHECK(graph.inputs().size() == 1);
  CHECK(graph.name_of(graph.variables().at(0)) == "weight");
  CHECK(graph.at("spare")->get("end") == 1);
  CHECK(format_as(graph) ==
        "x = input(): float32[rows, 2]\n"
        "weight = variable(){name=weight, value=[2, 3]}: float32[2]\n"
        "product = multiply(x, weight): float32[rows, 2]\n"
        "spare = slice(x){axis=1, begin=0, end=1}: float32[rows, 1]\n"
        "y = tanh(product): float32[rows, 2]\n"
        "return y\n");
  CHECK_FAILS(graph.at("z"), "no node named 'z'");
  CHECK_FAILS(example().add(1.0, "y"), "already has a node named 'y'");
}

TEST_CASE("dead nodes are removed, and the rest keep their names") {
  Graph graph = example();
  graph.remove_dead_nodes();
  CHECK(graph.nodes().size() == 4);
  CHECK_FALSE(graph.contains("spare"));
  CHECK(graph.contains("product"));
}

TEST_CASE("a clone has variables of its own") {
  const Graph graph = example();
  const Graph clone = graph.clone();
  CHECK(format_as(clone) == format_as(graph));
  stored_array(graph.at("weight")).as<float>()[0] = 5;
  CHECK(at_ones(graph.at("product")) == std::vector<double>{5, 3});
  CHECK(at_ones(clone.at("product")) == std::vector<double>{2, 3});
}

TEST_CASE("a replaced node passes its name and its users to the replacement") {
  Graph graph = example();
  graph.replace("weight", graph.at("weight") * 10);
  CHECK(graph.at("weight").is(op::multiply));
  CHECK(at_ones(graph.at("product")) == std::vector<double>{20, 30});
  CHECK(graph.outputs().at(0).id() == graph.at("y").id());
}

TEST_CASE("names follow their nodes through a rewrite") {
  const Tensor x = input("x", DType::float64, {2});
  Graph graph;
  graph.add(-(-x), "same");
  graph.add_output(exp(graph.at("same")), "y");
  graph.rewrite();
  CHECK(graph.nodes().size() == 2);
  CHECK(graph.at("same").id() == graph.at("x").id());
  CHECK(graph.name_of(x) == "x");
  CHECK(graph.at("y").is(op::exp));
}

TEST_CASE("a chain of 200,000 nodes is walked and freed without recursion") {
  Tensor chain = input("x", DType::float64, {});
  for (int link = 0; link < 200000; ++link) chain = -chain;
  CHECK(topological_order({&chain, 1}).size() == 200001);
}

}  // namespace
}  // namespace deepwell
