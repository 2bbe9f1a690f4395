#include "deepwell/potential/batch_builder.h"

#include "deepwell/base/log.h"
#include "deepwell/potential/edges.h"
#include "support/errors.h"

namespace deepwell {
namespace {

/// An atom of type 0 at the origin, and others on a line through it.
Frame line(const std::vector<std::pair<std::int32_t, double>>& others) {
  Frame frame{.types = {0}, .positions = {{0, 0, 0}}, .origin = "the line"};
  for (const auto& [type, x] : others) {
    frame.types.push_back(type);
    frame.positions.push_back({x, 0, 0});
  }
  return frame;
}

BatchBuilder builder_for(const NeighborRule& rule, Overflow overflow) {
  const Batch batch;
  Neighborhood{batch, rule}.edges(EdgeOrder::by_type);
  return {batch, {.types = {2, {"O", "H"}}, .limits = {rule}, .overflow = overflow}};
}

/// The lengths of the edges of the atom at the origin.
std::vector<double> lengths_at_origin(BatchBuilder& builder, const Frame& frame) {
  const Frame* frames[] = {&frame};
  const Feeds& feeds = builder.build(frames);
  const auto centres = feeds.inputs.at("bundle_centre0").as<std::int32_t>();
  const auto bundles = feeds.inputs.at("edge_bundle0").as<std::int32_t>();
  std::vector<double> lengths;
  for (std::size_t edge = 0; edge < bundles.size(); ++edge) {
    if (centres[bundles[edge]] == 0)
      lengths.push_back(feeds.inputs.at("edge_vector0").as<double>()[3 * edge]);
  }
  return lengths;
}

TEST_CASE("edges are ordered by neighbour type and then by length") {
  BatchBuilder builder = builder_for({4.5, 18, {9, 9}, {}}, Overflow::fail);
  CHECK(lengths_at_origin(builder, line({{1, 3}, {0, 4}, {1, 1}, {0, 2}, {0, 5}})) ==
        std::vector<double>{2, 4, 1, 3});
}

TEST_CASE("past sel the nearest of all types are kept first, and that is reported once") {
  int warnings = 0;
  const LogSink previous = set_log_sink([&](LogLevel, std::string_view) { ++warnings; });
  BatchBuilder builder = builder_for({6, 3, {1, 2}, {}}, Overflow::warn_once);
  // The neighbour at 4 has a free slot of its type, but is not among the nearest three.
  for (int round = 0; round < 2; ++round) {
    CHECK(lengths_at_origin(builder, line({{1, 4}, {0, 1}, {0, 2}, {1, 3}})) ==
          std::vector<double>{1, 3});
  }
  set_log_sink(previous);
  CHECK(warnings == 1);
}

TEST_CASE("a new model refuses to lose neighbours, except those of a type with sel 0") {
  BatchBuilder builder = builder_for({2.5, 2, {2, 0}, {}}, Overflow::fail);
  CHECK(lengths_at_origin(builder, line({{0, 1}, {1, 2}})) == std::vector<double>{1});
  CHECK_FAILS(
      lengths_at_origin(builder, line({{0, 1}, {0, 2}, {0, -1}})),
      "the line: atom 0 has [3, 0] neighbours of types [O, H] within 2.5 Å, but sel is [2, 0]");
}

TEST_CASE("excluded pairs are dropped, and unknown types are refused") {
  BatchBuilder builder = builder_for({6, 18, {9, 9}, {false, true, true, false}}, Overflow::fail);
  CHECK(lengths_at_origin(builder, line({{1, 1}, {0, 2}})) == std::vector<double>{2});
  CHECK_FAILS(lengths_at_origin(builder, line({{2, 1}})), "the line: an atom has type 2");
}

}  // namespace
}  // namespace deepwell
