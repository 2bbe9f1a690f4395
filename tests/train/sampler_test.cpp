#include "deepwell/train/sampler.h"

#include <algorithm>
#include <set>

#include "support/errors.h"
#include "support/numbers.h"

namespace deepwell {
namespace {

/// 60 frames of 3 atoms, 20 of 10 and 20 of 50.
std::vector<System> three_systems() {
  const auto system = [](std::size_t frames, std::size_t atoms) {
    return System{.frames = std::vector(frames, Frame{.types = std::vector<std::int32_t>(atoms)})};
  };
  return {system(60, 3), system(20, 10), system(20, 50)};
}

Integers batch_sizes(const DataSettings& settings) {
  std::vector<System> systems = three_systems();
  settings.filter(systems);
  const Sampler sampler(systems, settings, Rng(0));
  Integers sizes;
  for (std::size_t system = 0; system < systems.size(); ++system)
    sizes.push_back(sampler.batch_size(system));
  return sizes;
}

/// How often each system is drawn.
std::vector<double> frequencies(const DataSettings& settings) {
  constexpr int kDraws = 20000;
  const std::vector<System> systems = three_systems();
  Sampler sampler(systems, settings, Rng(1));
  std::vector<double> shares(3);
  for (int draw = 0; draw < kDraws; ++draw) {
    std::vector<const Frame*> batch;
    sampler.draw(batch);
    shares[batch[0]->size() == 3 ? 0 : batch[0]->size() == 10 ? 1 : 2] += 1.0 / kDraws;
  }
  return shares;
}

TEST_CASE("an epoch lasts until every system that is drawn has been passed over") {
  const auto length = [](const DataSettings& settings, int ranks) {
    const std::vector<System> systems = three_systems();
    return Sampler(systems, settings, Rng(0)).epoch_length(settings, ranks);
  };
  CHECK(length({.batch_size = 16}, 1) == 4 + 2 + 2);
  CHECK(length({.batch_size = 16}, 2) == 2 + 1 + 1);
  CHECK(length({.batch_size = 16, .auto_prob = "prob_uniform"}, 1) == 3 * 4);
  CHECK(length({.batch_size = 16, .sys_probs = {{0, 0.7, 0.3}}}, 1) == 7);
}

TEST_CASE("min_pair_dist leaves out the frames with a closer pair") {
  std::vector<System> systems(2);
  for (const double distance : {0.0, 0.9, 1.0, 3.0}) {
    Frame& frame = systems[distance < 2 ? 0 : 1].frames.emplace_back();
    frame.types = {0, 0};
    frame.positions = {{0, 0, 0}, {distance, 0, 0}};
  }
  DataSettings{.min_pair_dist = 1}.filter(systems);
  REQUIRE(systems[0].frames.size() == 1);
  CHECK(systems[0].frames[0].positions[1][0] == 1);
  const DataSettings by_position{.auto_prob = "prob_sys_size;0:1:1", .min_pair_dist = 2};
  CHECK_FAILS(by_position.filter(systems), "leaves out whole systems");
  CHECK_FAILS(DataSettings{.min_pair_dist = 4}.filter(systems), "every frame has atoms closer");
}

TEST_CASE("every form of batch_size gives DeePMD-kit's sizes") {
  CHECK(batch_sizes({.batch_size = "auto"}) == Integers{11, 4, 1});
  CHECK(batch_sizes({.batch_size = "auto:100"}) == Integers{34, 10, 2});
  CHECK(batch_sizes({.batch_size = "max:32"}) == Integers{10, 3, 1});
  CHECK(batch_sizes({.batch_size = "filter:32"}) == Integers{10, 3});
  CHECK(batch_sizes({.batch_size = "mixed:30"}) == Integers{30, 30, 30});
  CHECK(batch_sizes({.batch_size = 30}) == Integers{30, 20, 20});
  CHECK(batch_sizes({.batch_size = Integers{1, 2, 3}}) == Integers{1, 2, 3});
  CHECK_FAILS(batch_sizes({.batch_size = Integers{1, 2}}), "2 entries, but there are 3 systems");
  CHECK_FAILS(batch_sizes({.batch_size = "filter:2"}), "every frame has more than 2 atoms");
}

TEST_CASE("systems are drawn as often as auto_prob or sys_probs say") {
  const auto check = [](const DataSettings& settings, const std::vector<double>& expected) {
    CHECK(testing::max_difference(frequencies(settings), expected) < 0.015);
  };
  check({.batch_size = 1}, {0.6, 0.2, 0.2});
  check({.batch_size = Integers{3, 1, 1}}, {1 / 3., 1 / 3., 1 / 3.});
  check({.auto_prob = "prob_uniform"}, {1 / 3., 1 / 3., 1 / 3.});
  check({.batch_size = 1, .auto_prob = "prob_sys_size; 0:2:0.400000; 2:3:0.600000"},
        {0.3, 0.1, 0.6});
  check({.sys_probs = {{2, 0, 6}}}, {0.25, 0, 0.75});
  check({.batch_size = 1, .sys_probs = {{-1, -1, 0.2}}}, {0.6, 0.2, 0.2});
  CHECK_FAILS(frequencies({.auto_prob = "prob_sys_size;0:4:1"}), "'0:4:1' is not BEGIN:END:WEIGHT");
  CHECK_FAILS(frequencies({.auto_prob = "by_size"}), "not prob_uniform or prob_sys_size");
  CHECK_FAILS(frequencies({.sys_probs = {{0, 0, 0}}}), "no system has a probability");
}

TEST_CASE("each pass takes every frame once, or numb_copy times, in a new order") {
  std::vector<System> systems = three_systems();
  systems.resize(1);
  systems[0].frames[0].fields["numb_copy"] = {3};
  systems[0].frames[1].fields["numb_copy"] = {0};
  Sampler sampler(systems, {.batch_size = 61}, Rng(2));
  std::vector<const Frame*> first;
  std::vector<const Frame*> second;
  sampler.draw(first);
  sampler.draw(second);
  CHECK(std::set(first.begin(), first.end()).size() == 59);
  CHECK(std::ranges::count(first, systems[0].frames.data()) == 3);
  CHECK(std::ranges::is_permutation(first, second));
  CHECK(first != second);
}

TEST_CASE("a mixed batch has frames of several systems, and a position resumes the stream") {
  const std::vector<System> systems = three_systems();
  Sampler sampler(systems, {.batch_size = "mixed:50"}, Rng(3));
  Sampler resumed(systems, {.batch_size = "mixed:50"}, Rng(3));
  std::vector<const Frame*> batch;
  sampler.draw(batch);
  std::set<std::int64_t> sizes;
  for (const Frame* frame : batch) sizes.insert(frame->size());
  CHECK(sizes.size() == 3);

  resumed.position().assign(sampler.position());
  std::vector<const Frame*> again = batch;
  sampler.draw(batch);
  resumed.draw(again);
  CHECK(again == batch);
}

TEST_CASE("copies that would fill the memory are refused before they are made") {
  const System system{
      .frames = std::vector(10'001, Frame{.types = {0}, .fields = {{"numb_copy", {1e4}}}})};
  CHECK_FAILS(Sampler({&system, 1}, {}, Rng(0)), "numb_copy adds up to 100010000");
}

}  // namespace
}  // namespace deepwell
