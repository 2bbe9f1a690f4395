#include <algorithm>
#include <catch2/generators/catch_generators.hpp>
#include <set>

#include "deepwell/potential/domain_evaluator.h"
#include "deepwell/potential/edges.h"
#include "support/errors.h"
#include "support/numbers.h"
#include "support/potentials.h"

namespace deepwell {
namespace {

/// Three lists: by type with a pair left out, and one with angles inside a wider one.
Batch batch_with_lists(std::int64_t capacity) {
  const Batch batch;
  Neighborhood{batch, {.cutoff = 4.5, .excluded = {false, true, true, false}}}.edges(
      EdgeOrder::by_type);
  const Edges wide = Neighborhood{batch, {.cutoff = 5.5}}.edges(EdgeOrder::by_centre);
  const Edges narrow =
      Neighborhood{batch, {.cutoff = 3, .capacity = capacity}}.edges(EdgeOrder::by_centre);
  narrow.angles();
  narrow.place_in(wide);
  return batch;
}

/// The edges of a bundle come in any order, so they are compared as sets.
struct Listing {
  using Edge = std::vector<double>;  // Bundle, neighbour and vector.

  Listing(const Feeds& feeds, std::size_t list) {
    const auto read = [&](std::string_view item) {
      const auto found = feeds.inputs.find(list_item(list, item));
      return found == feeds.inputs.end() ? std::vector<double>() : found->second.to_vector();
    };
    bundles = {read("bundle_centre"), read("bundle_type"), read("bundle_size"),
               read("edge_bundle"),   read("angle_first"), read("angle_second")};
    places = read("edge_place");
    const std::vector<double> neighbors = read("edge_neighbor"), vectors = read("edge_vector");
    for (std::size_t edge = 0; edge < neighbors.size(); ++edge)
      edges.push_back({bundles[3][edge], neighbors[edge], vectors[3 * edge], vectors[3 * edge + 1],
                       vectors[3 * edge + 2]});
  }

  std::multiset<Edge> as_set() const { return {edges.begin(), edges.end()}; }

  std::vector<std::vector<double>> bundles;
  std::vector<double> places;
  std::vector<Edge> edges;
};

TEST_CASE("a GPU finds the host's edges, and leaves to it the batches that overflow") {
  const std::int64_t capacity = GENERATE(kUnlimited, 2);
  const Batch batch = batch_with_lists(capacity);
  BatchBuilder on_host(batch, {{2}}), on_gpu(batch, {{2}});
  on_gpu.search_on(backend_for("cuda"));
  Rng rng(1);
  for (int round = 0; round < 4; ++round) {
    std::vector<Frame> frames{testing::random_frame(rng, 21),
                              testing::random_frame(rng, 1),
                              {},
                              testing::random_frame(rng, 4 + 5 * round)};
    frames[3].cell.periodic[round % 3] = false;
    if (round == 3) frames[3].positions[0][0] += 1e4;  // The bins are hashed then.
    std::vector<const Frame*> list;
    list.reserve(frames.size());
    for (const Frame& frame : frames) list.push_back(&frame);
    const Feeds& expected = on_host.build(list);
    const Feeds& found = on_gpu.build(list);
    CHECK((found.inputs.at("edge_vector0").storage()->mirror != nullptr) ==
          (capacity == kUnlimited));
    CHECK(found.extents == expected.extents);
    for (std::size_t index = 0; index < 3; ++index) {
      const Listing ours(found, index), theirs(expected, index);
      REQUIRE(ours.edges.size() > 10);
      CHECK(ours.bundles == theirs.bundles);
      CHECK(ours.as_set() == theirs.as_set());
    }
    const Listing wide(found, 1), narrow(found, 2);
    for (std::size_t edge = 0; edge < narrow.edges.size(); ++edge) {
      const Listing::Edge& same = wide.edges.at(static_cast<std::size_t>(narrow.places.at(edge)));
      CHECK(std::equal(same.begin() + 1, same.end(), narrow.edges[edge].begin() + 1));
    }
  }
}

TEST_CASE("a search on a GPU names coinciding atoms and a sel that is too small") {
  Rng rng(2);
  Frame frame = testing::random_frame(rng, 9);
  BatchBuilder builder(batch_with_lists(kUnlimited),
                       {{2}, {}, {{.cutoff = 4, .capacity = 3}}, Overflow::fail});
  builder.search_on(backend_for("cuda"));
  CHECK_FAILS(builder.build(std::array{&frame}), "but sel is 3");
  BatchBuilder roomy(batch_with_lists(kUnlimited), {{2}});
  roomy.search_on(backend_for("cuda"));
  frame.positions[5] = frame.positions[2];
  CHECK_FAILS(roomy.build(std::array{&frame}), "atoms 2 and 5 coincide");
}

TEST_CASE("a GPU takes more atoms at a time than the CPU, and fewer of a model that needs more") {
  const auto centres = [](const std::string& name, const Backend& backend) {
    Rng rng(4);
    const std::unique_ptr<Model> model = testing::random_model(name, rng);
    const Batch batch;
    const auto derive = [&](const Tensors& values) {
      return Tensors{model->observe(batch, values[0]).at(force_label())};
    };
    return centres_at_a_time(
        batch, TabulatingProgram({model->atom_outputs(batch)}, derive, Tables::never, backend),
        backend);
  };
  const Backend& gpu = backend_for("cuda");
  CHECK(centres("se_e2_a", gpu) > 4 * centres("se_e2_a", cpu_backend()));
  CHECK(centres("dpa4", gpu) < centres("se_e2_a", gpu) / 2);
}

TEST_CASE("options that the reference models lack give the CPU's predictions") {
  const std::string name =
      GENERATE("se_e2_a exclusions", "dpa2 vectors", "dpa3 sequential", "dpa4 grids");
  CAPTURE(name);
  Rng rng(3);
  const std::unique_ptr<Model> model = testing::random_model(name, rng);
  const std::vector<Frame> frames{testing::random_frame(rng, 7), testing::random_frame(rng, 1)};
  const std::vector<Prediction> expected =
      Evaluator(*model, Tables::never, {}, cpu_backend())(frames);
  const std::vector<Prediction> found =
      Evaluator(*model, Tables::never, {}, backend_for("cuda"))(frames);
  for (std::size_t index = 0; index < frames.size(); ++index) {
    for (const auto& [field, values] : expected[index].fields)
      CHECK(testing::max_difference(found[index].fields.at(field), values) < 1e-10);
  }
}

}  // namespace
}  // namespace deepwell
