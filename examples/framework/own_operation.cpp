// An operation and a rewrite rule from outside the library. A TensorFlow graph with an operation
// that Deepwell lacks is imported, simplified, differentiated and run.

#include <fmt/format.h>

#include <cmath>
#include <cstdlib>
#include <exception>

#include "deepwell/tensorflow/import.h"

namespace {

using namespace deepwell;

/// The square of a Gaussian. read_graph_def() takes this form, or the binary one, from a file.
constexpr std::string_view kGraph = R"(
  node { name: "r" op: "Placeholder"
         attr { key: "dtype" value { type: DT_DOUBLE } }
         attr { key: "shape" value { shape { dim { size: -1 } } } } }
  node { name: "orbital" op: "Gaussian" input: "r" attr { key: "exponent" value { f: 0.25 } } }
  node { name: "density" op: "Square" input: "orbital" })";

/// A mapping builds an operation from primitives, so its derivatives follow.
Tensor map_gaussian(tensorflow::Operation& op) {
  return exp(-op.node.get<double>("exponent") * square(op[0]));
}

/// A rule returns an equal value, or nothing where it does not apply.
Tensor join_exponentials(const Tensor& product, const Uses& /*uses*/) {
  const Tensor& a = product->operands[0];
  const Tensor& b = product->operands[1];
  return a.is(op::exp) && b.is(op::exp) ? exp(a->operands[0] + b->operands[0]) : Tensor();
}

}  // namespace

int main() try {
  tensorflow::Operations operations = tensorflow::Operations::standard();
  operations.add("Gaussian", map_gaussian);
  Graph graph =
      import_graph(tensorflow::parse_graph_def(kGraph), {.operations = &operations}).graph;

  Rules rules = simplifications();
  rules.push_back({"exp(a) exp(b) = exp(a + b)", &op::multiply, join_exponentials});
  graph.rewrite(rules);
  fmt::print("{}", graph);

  const Tensor& density = graph.at("density");
  const Feeds feeds{.inputs = {{"r", Array({1}, std::vector{2.0})}}};
  const double slope = evaluate(grad(density, graph.at("r")), feeds).item();
  fmt::print("the slope at 2: {:.6f}\n", slope);
  return density.is(op::exp) && std::abs(slope + 2 * std::exp(-2)) < 1e-14 ? EXIT_SUCCESS
                                                                           : EXIT_FAILURE;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return EXIT_FAILURE;
}
