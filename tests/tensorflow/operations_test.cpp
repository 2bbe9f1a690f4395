#include <catch2/generators/catch_generators.hpp>
#include <cmath>

#include "deepwell/base/text.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/numbers.h"
#include "text_graph.h"

namespace deepwell::testing {
namespace {

using Numbers = std::vector<double>;

/// One operation on x = [[1, -2, 3], [4, 5, -6]], whose first length the graph leaves open.
struct Case {
  std::string op;
  /// "x", or an int32 constant as "LENGTHS: VALUES".
  std::vector<std::string> inputs;
  TextGraph::Attributes attributes;
  Dims dims;
  Numbers values;
};

void check_case(const Case& given) {
  const Feeds matrix{.inputs = {{"x", Array({2, 3}, Numbers{1, -2, 3, 4, 5, -6})}}};
  TextGraph graph;
  graph.placeholder("x", "-1, 3");
  std::vector<std::string> inputs = given.inputs;
  for (std::string& input : inputs) {
    if (input != "x") input = graph.integers(split(input, ':')[0], split(input, ':')[1]);
  }
  graph.node("y", given.op, inputs, given.attributes);
  for (const Feeds& known : {Feeds(), matrix}) {
    CAPTURE(graph.text, known.inputs.size());
    const Array result = graph.imported({{"y"}, known}).run(matrix)[0];
    CHECK(result.dims() == given.dims);
    CHECK(max_difference(result.to_vector(), given.values) < 1e-14);
  }
}

TEST_CASE("products, norms and remainders follow TensorFlow") {
  check_case(GENERATE(values<Case>({
      {"Cumprod", {"x", ": 1"}, {}, {2, 3}, {1, -2, -6, 4, 20, -120}},
      {"Cumprod",
       {"x", ": 1"},
       {{"exclusive", "b: true"}, {"reverse", "b: true"}},
       {2, 3},
       {-6, 3, 1, -30, -6, 1}},
      {"EuclideanNorm", {"x", ": 1"}, {}, {2}, {std::sqrt(14.0), std::sqrt(77.0)}},
      {"Cross", {"3: 1, 2, 3", "3: -4, 5, 7"}, {}, {3}, {-1, -19, 13}},
      {"SegmentMaxV2", {"x", "2: 0, 0", ": 1"}, {}, {1, 3}, {4, 5, 3}},
      {"ApproximateEqual", {"x", "x"}, {}, {2, 3}, {1, 1, 1, 1, 1, 1}},
  })));
}

TEST_CASE("the remainder of real numbers is exact") {
  TextGraph graph;
  graph.node("y", "FloorMod", {graph.placeholder("a", "-1"), graph.placeholder("b", "-1")});
  const Feeds feeds{.inputs = {{"a", Array({3}, Numbers{1, -1, 5})},
                               {"b", Array({3}, Numbers{0.1, 0.75, HUGE_VAL})}}};
  CHECK(graph.imported().run(feeds)[0].to_vector() == Numbers{std::fmod(1, 0.1), 0.5, 5});
}

TEST_CASE("slices and layouts follow TensorFlow, whether or not the shape is known") {
  check_case(GENERATE(values<Case>({
      {"StridedSlice",
       {"x", "2: -1, 2", "2: 0, -9", "2: -1, -2"},
       {{"end_mask", "i: 1"}},
       {2, 2},
       {-6, 4, 3, 1}},
      {"StridedSlice",
       {"x", "3: 0, 0, -1", "3: 0, 0, 0", "3: 1, 1, 1"},
       {{"new_axis_mask", "i: 1"}, {"ellipsis_mask", "i: 2"}, {"shrink_axis_mask", "i: 4"}},
       {1, 2},
       {3, -6}},
      {"StridedSlice", {"x", "1: 5", "1: 9", "1: 1"}, {}, {0, 3}, {}},
      {"Roll", {"x", "2: 1, -4", "2: 0, 1"}, {}, {2, 3}, {5, -6, 4, -2, 3, 1}},
      {"InvertPermutation", {"3: 2, 0, 1"}, {}, {3}, {1, 2, 0}},
      {"Slice", {"x", "2: 1, 1", "2: -1, 2"}, {}, {1, 2}, {5, -6}},
      {"Split", {": 0", "x"}, {{"num_split", "i: 2"}}, {1, 3}, {1, -2, 3}},
      {"SplitV", {"x", "2: -1, 1", ": 1"}, {}, {2, 2}, {1, -2, 4, 5}},
      {"Unpack", {"x"}, {{"num", "i: 3"}, {"axis", "i: -1"}}, {2}, {1, 4}},
      {"Reshape", {"x", "2: -1, 2"}, {}, {3, 2}, {1, -2, 3, 4, 5, -6}},
      {"ConcatV2", {"x", "x", ": 0"}, {}, {4, 3}, {1, -2, 3, 4, 5, -6, 1, -2, 3, 4, 5, -6}},
      {"Tile", {"x", "2: 1, 2"}, {}, {2, 6}, {1, -2, 3, 1, -2, 3, 4, 5, -6, 4, 5, -6}},
      {"Pad", {"x", "2, 2: 1, 0, 0, 0"}, {}, {3, 3}, {0, 0, 0, 1, -2, 3, 4, 5, -6}},
      {"MirrorPad",
       {"x", "2, 2: 0, 0, 1, 1"},
       {{"mode", "s: 'REFLECT'"}},
       {2, 5},
       {-2, 1, -2, 3, -2, 5, 4, 5, -6, 5}},
      {"ReverseV2", {"x", "1: 0"}, {}, {2, 3}, {4, 5, -6, 1, -2, 3}},
      {"MatrixBandPart", {"x", ": -1", ": 0"}, {}, {2, 3}, {1, 0, 0, 4, 5, 0}},
      {"MatrixDiagPart", {"x"}, {}, {2}, {1, 5}},
      {"Shape", {"x"}, {}, {2}, {2, 3}},
      {"Range", {": 7", ": 0", ": -3"}, {}, {3}, {7, 4, 1}},
  })));
}

TEST_CASE("gathers, segments and reductions follow TensorFlow") {
  check_case(GENERATE(values<Case>({
      {"GatherV2", {"x", "2: 2, 0", ": 1"}, {}, {2, 2}, {3, 1, -6, 4}},
      {"GatherV2", {"x", "2, 1: 2, 0", ": 1"}, {{"batch_dims", "i: 1"}}, {2, 1}, {3, 4}},
      {"GatherNd", {"x", "2, 2: 1, 2, 0, 1"}, {}, {2}, {-6, -2}},
      {"ScatterNd", {"2, 1: 1, 1", "x", "2: 2, 3"}, {}, {2, 3}, {0, 0, 0, 5, 3, -3}},
      {"SegmentSum", {"x", "2: 1, 1"}, {}, {2, 3}, {0, 0, 0, 5, 3, -3}},
      {"SegmentMin", {"x", "2: 1, 1"}, {}, {2, 3}, {0, 0, 0, 1, -2, -6}},
      {"UnsortedSegmentSum", {"x", "2: -1, 0", ": 1"}, {}, {1, 3}, {4, 5, -6}},
      {"OneHot", {"2: 1, -1", ": 2", ": 7", ": 1"}, {}, {2, 2}, {1, 7, 1, 1}},
      {"Where", {"2, 2: 0, 3, 1, 0"}, {}, {2, 2}, {0, 1, 1, 0}},
      {"Mean", {"x", ": 0"}, {{"keep_dims", "b: true"}}, {1, 3}, {2.5, 1.5, -1.5}},
      {"Prod", {"x", ": -1"}, {}, {2}, {-6, -120}},
      {"Min", {"x", "2: 1, 0"}, {}, {}, {-6}},
      {"ArgMax", {"3: 1, 5, 5", ": 0"}, {}, {}, {1}},
      {"TopKV2", {"x", ": 2"}, {}, {2, 2}, {3, 1, 5, 4}},
      {"Cumsum",
       {"x", ": 1"},
       {{"exclusive", "b: true"}, {"reverse", "b: true"}},
       {2, 3},
       {1, 3, 0, -1, -6, 0}},
      {"MatMul", {"x", "x"}, {{"transpose_b", "b: true"}}, {2, 2}, {14, -24, -24, 77}},
      {"Einsum", {"x", "x"}, {{"equation", "s: '...i,...i->...'"}}, {2}, {14, 77}},
      {"FloorDiv", {"2: -7, 7", "2: 2, -2"}, {}, {2}, {-4, -4}},
      {"FloorMod", {"2: -7, 7", "2: 2, -2"}, {}, {2}, {1, -1}},
      {"TruncateDiv", {"2: -7, 7", "2: 2, 2"}, {}, {2}, {-3, 3}},
  })));
}

TEST_CASE("functions and their slopes match the standard library's") {
  using Function = double (*)(double);
  const auto [op, function] = GENERATE(table<std::string, Function>({
      {"Erf", [](double x) { return std::erf(x); }},
      {"Atan", [](double x) { return std::atan(x); }},
      {"Asin", [](double x) { return std::asin(x); }},
      {"Atanh", [](double x) { return std::atanh(x); }},
      {"Asinh", [](double x) { return std::asinh(x); }},
      {"Sinh", [](double x) { return std::sinh(x); }},
      {"Log1p", [](double x) { return std::log1p(x); }},
      {"Expm1", [](double x) { return std::expm1(x); }},
      {"Elu", [](double x) { return x < 0 ? std::expm1(x) : x; }},
      {"Sigmoid", [](double x) { return 1 / (1 + std::exp(-x)); }},
      {"Softplus", [](double x) { return std::log1p(std::exp(x)); }},
  }));
  const Numbers points{-0.9, -0.3, -1e-3, 0, 1e-20, 0.4, 0.95};
  TextGraph text;
  text.node("y", op, {text.placeholder("x", "-1")});
  const Graph graph = text.imported().graph;
  const std::vector<Array> results = Program({graph.at("y"), grad(graph.at("y"), graph.at("x"))})
                                         .run({.inputs = {{"x", Array({7}, points)}}});
  for (std::size_t at = 0; at < points.size(); ++at) {
    const double x = points[at];
    CAPTURE(op, x);
    CHECK(std::abs(results[0].as<double>()[at] - function(x)) <= 1e-14 * std::abs(function(x)));
    CHECK(std::abs(results[1].as<double>()[at] - (function(x + 1e-7) - function(x - 1e-7)) / 2e-7) <
          1e-6);
  }
}

TEST_CASE("a power of a negative number needs a whole exponent") {
  TextGraph graph;
  graph.node("y", "Pow",
             {graph.doubles("5", "-2, -2, 0, 0, -2"), graph.doubles("5", "3, -2, 0, 2, 0.5")});
  const Array result = graph.imported().run({})[0];
  CHECK(max_difference(result.view({4}).to_vector(), Numbers{-8, 0.25, 1, 0}) < 1e-14);
  CHECK(std::isnan(result.as<double>()[4]));
}

TEST_CASE("the manual lists every operation") {
  const std::string manual = read_text(source_path("docs/graphs.md"));
  for (const std::string& name : tensorflow::Operations::standard().names()) {
    CAPTURE(name);
    CHECK((manual.find(" " + name + ",") != std::string::npos ||
           manual.find(" " + name + " |") != std::string::npos));
  }
}

}  // namespace
}  // namespace deepwell::testing
