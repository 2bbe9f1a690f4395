#include <catch2/generators/catch_generators.hpp>
#include <cmath>

#include "cuda/counts.h"
#include "deepwell/train/energy_loss.h"
#include "deepwell/train/trainer.h"
#include "support/errors.h"
#include "support/numbers.h"
#include "support/potentials.h"

namespace deepwell {
namespace {

/// A small run with all that a step can have: tables, clipping and an average of the weights.
struct SmallRun {
  SmallRun(const std::string& device, const std::string& optimizer = "Adam")
      : model(testing::small_model()) {
    set_default_backend(backend_for(device));
    Rng rng(1);
    data.training.emplace_back();
    for (int count = 0; count < 8; ++count) {
      Frame& frame = data.training[0].frames.emplace_back(testing::random_frame(rng, 7));
      frame.origin = fmt::format("frame {}", count);
      frame.fields["energy"] = {rng.normal()};
      frame.fields["force"] = testing::random_array(rng, {7, 3}).to_vector();
    }
    input.learning_rate = {.start_lr = 0.003, .stop_lr = 0.001, .decay_steps = 1};
    input.training = {.training_data = {.batch_size = 1}, .numb_steps = 40, .seed = 1};
    input.training.tables = Tables::always;
    input.training.gradient_max_norm = 50;
    input.training.enable_ema = true;
    input.training.ema_decay = 0.5;
    input.optimizer.type = optimizer;
  }
  SmallRun(const SmallRun&) = delete;
  SmallRun& operator=(const SmallRun&) = delete;
  ~SmallRun() { set_default_backend(*usual); }

  Trainer& trainer() { return made ? *made : made.emplace(*model, input, data, no_exchange()); }

  /// The weights, their average and the optimizer's moments.
  State outcome() {
    State all = state_of(*model);
    all.merge(trainer().state());
    all.erase("tables");
    return all;
  }

  const Backend* usual = &default_backend();
  std::unique_ptr<Model> model;
  TrainingData data;
  TrainingInput input;
  std::optional<Trainer> made;
};

State stepped_on_cpu(int steps, const std::string& optimizer = "Adam") {
  SmallRun run("cpu", optimizer);
  for (int step = 0; step < steps; ++step) run.trainer().step(/*most=*/100);
  REQUIRE(run.trainer().steps_done() == steps);
  return run.outcome();
}

void check_close(const State& found, const State& expected, double tolerance) {
  REQUIRE(found.size() == expected.size());
  for (const auto& [name, array] : expected) {
    INFO(name);
    CHECK(testing::max_difference(found.at(name), array) < tolerance);
  }
}

TEST_CASE("steps taken without a wait end where the CPU's do") {
  const State expected = stepped_on_cpu(9);
  SmallRun run("cuda");
  // Without a checked step first, the tables start too coarse, and the sprint has to be undone.
  const bool starts_coarse = GENERATE(false, true);
  if (starts_coarse) {
    run.trainer().learner().objective(0).tables().pieces = 1;
  } else {
    run.trainer().step();
  }
  run.trainer().step(starts_coarse ? 5 : 4);
  CHECK(run.trainer().learner().objective(0).tables().pieces > 1);
  run.trainer().step(4);
  CHECK(run.trainer().steps_done() == 9);
  check_close(run.outcome(), expected, 1e-7);
}

TEST_CASE("SOAP lowers the loss on a GPU as it does on the CPU") {
  // Its bases are not determined where gradients have low rank, so the weights differ.
  const auto final_error = [](const std::string& device) {
    SmallRun run(device, "SOAP");
    run.input.training.training_data.batch_size = 8;
    run.trainer().step();
    const double first = run.trainer().errors().total;
    while (run.trainer().steps_done() < 13) run.trainer().step(12);
    return run.trainer().errors().total / first;
  };
  const double expected = final_error("cpu");
  CHECK(expected < 0.95);
  CHECK(std::abs(final_error("cuda") - expected) < 0.02);
}

TEST_CASE("a sprint waits for the GPU only at its end", "[emulator]") {
  SmallRun run("cuda");
  run.trainer().step();
  for (int warm = 0; warm < 2; ++warm) run.trainer().step(8);
  const auto waits_in = [&](int steps) {
    return testing::count_during("waits", [&] { run.trainer().step(steps); });
  };
  CHECK(waits_in(16) == waits_in(2));
}

TEST_CASE(
    "a loss that is not finite in a sprint stops the run at its step, with the frame's name") {
  SmallRun run("cuda");
  run.trainer().step();
  Course ahead = run.trainer().course().fork();
  for (int step = 1; step < 3; ++step) ahead.draw(step, 1);
  const Frame* fourth = ahead.draw(3, 1).batches[0][0];
  run.data.training[0].frames[fourth - run.data.training[0].frames.data()].fields["energy"] = {
      1e200};
  CHECK_FAILS(run.trainer().step(6), "step 4 is not finite, on " + fourth->origin);
  CHECK(run.trainer().steps_done() == 3);
  const State expected = stepped_on_cpu(3);
  for (const auto& [path, array] : state_of(*run.model))
    CHECK(testing::max_difference(array, expected.at(path)) < 1e-7);
}

}  // namespace
}  // namespace deepwell
