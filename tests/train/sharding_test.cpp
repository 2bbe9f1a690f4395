#include "deepwell/train/sharding.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "deepwell/train/stop.h"
#include "deepwell/train/trainer.h"
#include "support/numbers.h"
#include "support/potentials.h"

namespace deepwell {
namespace {

/// Notes how much of the gradient has been offered at each poll.
struct Timeline final : Exchange {
  struct Recorder final : Reduction {
    Recorder(std::vector<Piece> pieces, std::vector<std::int64_t>& offered)
        : pieces(std::move(pieces)), offered(offered) {}
    void offer(std::size_t piece) override { offered.back() += pieces[piece].gradient.size(); }
    void poll() override { offered.push_back(offered.back()); }

    std::vector<Piece> pieces;
    std::vector<std::int64_t>& offered;
  };
  std::unique_ptr<Reduction> plan_reduction(const std::vector<Piece>& pieces,
                                            int /*team_size*/) override {
    return std::make_unique<Recorder>(pieces, offered);
  }

  std::vector<std::int64_t> offered{0};
};

struct OneFrame {
  explicit OneFrame(std::string_view patch) : model(testing::small_model(patch)) {
    Rng rng(1);
    Frame& frame = data.training.emplace_back().frames.emplace_back(testing::random_frame(rng, 6));
    frame.fields = {{"energy", {1}}, {"force", testing::random_array(rng, {18}).to_vector()}};
    input.learning_rate.stop_lr = 1e-4;
    input.training = {.numb_steps = 10, .seed = 1};
  }

  std::unique_ptr<Model> model;
  TrainingData data;
  TrainingInput input;
};

TEST_CASE("the shards of an optimizer do together what the whole one does") {
  const OptimizerSettings settings{.type = GENERATE("Adam", "HybridMuon", "SOAP"),
                                   .weight_decay = 0.1};
  const int count = GENERATE(2, 3, 16);
  Rng rng(1);
  const std::vector<NamedVariable> whole{
      {"a.weight", variable(testing::random_array(rng, {3, 4, 5}))},
      {"a.bias", variable(testing::random_array(rng, {7}).converted(DType::float32))},
      {"b.matrix", variable(testing::random_array(rng, {4, 5}).converted(DType::float32))},
      {"c.weight", variable(testing::random_array(rng, {2, 4, 5}))}};
  std::vector<NamedVariable> shared = whole;
  for (auto& [path, weight] : shared) weight = variable(stored_array(weight).clone());

  Optimizer alone(settings, whole, 1);
  std::deque<Optimizer> shards;
  for (int index = 0; index < count; ++index)
    shards.emplace_back(settings, shared, 1, std::set<std::string>(), Shard{index, count});
  for (int step = 0; step < 3; ++step) {
    for (const Array& gradient : alone.flat_gradients())
      gradient.assign(testing::random_array(rng, gradient.dims()));
    double squares = 0;
    for (Optimizer& shard : shards) {
      for (std::size_t index = 0; index < whole.size(); ++index)
        shard.gradients()[index].assign(alone.gradients()[index]);
      shard.measure();
      squares += shard.squared_norm().item();
    }
    alone.step(0.1);
    for (Optimizer& shard : shards) shard.step(0.1, Array::scalar(squares));
  }
  for (std::size_t index = 0; index < whole.size(); ++index) {
    CHECK(testing::max_difference(stored_array(whole[index].variable),
                                  stored_array(shared[index].variable)) < 1e-6);
  }
  for (const auto& [name, ignored] : alone.owned_state()) {
    const Array& expected = alone.state().at(name);
    const Array gathered(expected.dtype(), expected.dims());
    for (const Optimizer& shard : shards) {
      const Stretch own = shard.owned_state().at(name);
      own.of(gathered).assign(own.of(shard.state().at(name)));
    }
    CHECK(testing::max_difference(gathered, expected) < 1e-6);
  }
}

TEST_CASE("shards are equally long, as far as matrices stay whole") {
  const auto lengths = [](const std::vector<Divisible>& parameters) {
    std::vector<std::int64_t> by_owner(3);
    for (const Portion& portion : cut_into_portions(parameters, 3))
      by_owner[portion.owner] += portion.end - portion.begin;
    return by_owner;
  };
  CHECK(lengths({{10, 1}, {0, 1}, {80, 1}}) == Integers{30, 30, 30});
  CHECK(lengths({{10, 1}, {80, 16}}) == Integers{26, 32, 32});
}

TEST_CASE("most of the gradient is on its way while the backward pass goes on") {
  OneFrame job(R"({"fitting_net": {"neuron": [150, 150]}})");
  job.input.training.tables = GENERATE(Tables::never, Tables::always);
  Timeline timeline;
  Trainer trainer(*job.model, job.input, job.data, timeline);
  trainer.step();
  const std::vector<std::int64_t>& offered = timeline.offered;
  CHECK(offered.back() == trainer.weight_count());
  CHECK(offered[offered.size() * 9 / 10] > trainer.weight_count() / 2);
}

TEST_CASE("frames are dealt anew only if the slowest batch gains by it") {
  std::vector<Frame> frames(6);
  const auto loads_after = [&](const std::vector<double>& work) {
    Batches batches{{&frames[0], &frames[1]}, {&frames[2], &frames[3], &frames[4]}};
    const auto work_of = [&](const Frame* frame) { return work[frame - frames.data()]; };
    balance(batches, work_of);
    std::vector<double> loads(2);
    for (std::size_t index = 0; index < 2; ++index) {
      for (const Frame* frame : batches[index]) loads[index] += work_of(frame);
    }
    return loads;
  };
  CHECK(loads_after({9, 8, 1, 2, 2}) == std::vector<double>{11, 11});
  CHECK(loads_after({3, 3, 2, 2, 2}) == std::vector<double>{6, 6});  // Largest first would give 7.
}

TEST_CASE("a request to stop is met after a whole step") {
  OneFrame job("{}");
  Trainer trainer(*job.model, job.input, job.data, no_exchange());
  request_stop();
  trainer.step();
  withdraw_stop();
  CHECK((trainer.is_stopping() && trainer.steps_done() == 1));
  trainer.step();
  CHECK_FALSE(trainer.is_stopping());
}

}  // namespace
}  // namespace deepwell
