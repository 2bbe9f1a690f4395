#include "deepwell/train/learning_rate.h"

#include <catch2/catch_approx.hpp>

#include "support/errors.h"

namespace deepwell {
namespace {

using Catch::Approx;

TEST_CASE("the rate falls in stairs from start_lr to stop_lr") {
  const LearningRate rate({.start_lr = 1, .stop_lr = 1e-4, .decay_steps = 100}, 400);
  CHECK(rate(99) == 1);
  CHECK(rate(100) == Approx(0.1));
  CHECK(rate(399) == Approx(1e-3));
  CHECK(rate(900) == 1e-4);
}

TEST_CASE("decay_steps longer than the run are replaced as in DeePMD-kit") {
  const LearningRate rate({.start_lr = 1, .stop_lr_ratio = 0.01}, 2000);
  CHECK(rate(99) == 1);
  CHECK(rate(1000) == Approx(0.1));
}

TEST_CASE("a warm-up comes first, and a fixed decay_rate stops at stop_lr") {
  const LearningRateSettings settings{.start_lr = 1,
                                      .stop_lr = 0.2,
                                      .decay_steps = 10,
                                      .decay_rate = 0.25,
                                      .smooth = true,
                                      .warmup_ratio = 0.1,
                                      .warmup_start_factor = 0.5};
  const LearningRate rate(settings, 100);
  CHECK(rate(0) == 0.5);
  CHECK(rate(5) == 0.75);
  CHECK(rate(15) == Approx(0.5));
  CHECK(rate(50) == 0.2);
  CHECK_FAILS(LearningRate({.stop_lr = 0.0, .warmup_steps = 10}, 10), "not shorter than the run");
}

TEST_CASE("the cosine schedule spans the steps after the warm-up") {
  const LearningRate rate({.type = "cosine", .start_lr = 1, .stop_lr = 0.2, .warmup_steps = 10},
                          100);
  CHECK(rate(5) == 0.5);
  CHECK(rate(10) == 1);
  CHECK(rate(40) == Approx(0.8));
  CHECK(rate(150) == 0.2);
}

TEST_CASE("wsd holds the rate, and then decays over a share of the whole run") {
  LearningRateSettings settings{
      .type = "wsd", .start_lr = 1, .stop_lr = 0.1, .decay_phase_ratio = 0.305, .warmup_steps = 20};
  CHECK(LearningRate(settings, 100)(70) == 1);
  CHECK(LearningRate(settings, 100)(80) == Approx(0.25));
  CHECK(LearningRate(settings, 100)(100) == 0.1);
  settings.decay_type = "cosine";
  CHECK(LearningRate(settings, 100)(80) == Approx(0.775));
  settings.decay_type = "linear";
  CHECK(LearningRate(settings, 100)(80) == Approx(0.7));
  settings.decay_phase_ratio = 1;  // The warm-up takes its steps from the decay.
  CHECK(LearningRate(settings, 100)(60) == Approx(0.55));
}

TEST_CASE("the rate grows with the ranks only if the input says so") {
  CHECK(LearningRate({}, 10).worker_factor(4) == 1);
  CHECK(LearningRate({.scale_by_worker = "sqrt"}, 10).worker_factor(4) == 2);
  CHECK(LearningRate({.scale_by_worker = "linear"}, 10).worker_factor(4) == 4);
}

}  // namespace
}  // namespace deepwell
