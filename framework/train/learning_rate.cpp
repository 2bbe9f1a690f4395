#include "deepwell/train/learning_rate.h"

#include <algorithm>
#include <cmath>

#include "deepwell/base/error.h"

namespace deepwell {

void LearningRateSettings::declare(Options& options) {
  options("type", type, "The shape of the schedule.");
  options.check_one_of("type", type, {"exp"});
  options.required("start_lr", start_lr, "The rate after the warm-up.");
  options.check(start_lr > 0, "start_lr", "must be positive");
  options("stop_lr", stop_lr, "The rate at the end. Without it or stop_lr_ratio, 5e-8.");
  options("stop_lr_ratio", stop_lr_ratio, "stop_lr as a share of start_lr.");
  options.check(!(stop_lr && stop_lr_ratio), "stop_lr", "and stop_lr_ratio exclude each other");
  options.check(stop_lr.value_or(0) >= 0 && stop_lr_ratio.value_or(0) >= 0, "stop_lr",
                "and stop_lr_ratio must not be negative");
  options("decay_steps", decay_steps,
          "Steps between decays. If the run is no longer than that, about a hundredth of the run, "
          "and at most 100.");
  options.check(decay_steps > 0, "decay_steps", "must be positive");
  options("decay_rate", decay_rate,
          "A fixed factor per decay. The rate then stays at stop_lr once there.");
  options.check(!decay_rate || (*decay_rate > 0 && *decay_rate <= 1), "decay_rate",
                "must be above 0 and at most 1");
  options("smooth", smooth, "Whether the rate falls at every step, and not in stairs.");
  options("warmup_steps", warmup_steps, "Steps over which the rate rises linearly to start_lr.");
  options("warmup_ratio", warmup_ratio, "warmup_steps as a share of the run.");
  options.check(warmup_steps >= 0 && (!warmup_ratio || (warmup_steps == 0 && *warmup_ratio >= 0 &&
                                                        *warmup_ratio < 1)),
                "warmup_steps", "or a warmup_ratio below 1 may be given, and not be negative");
  options("warmup_start_factor", warmup_start_factor, "The first rate as a share of start_lr.");
  options("scale_by_worker", scale_by_worker,
          "How the rate grows with the number of MPI ranks: none, linear or sqrt.");
  options.check_one_of("scale_by_worker", scale_by_worker, {"none", "linear", "sqrt"});
}

LearningRate::LearningRate(const LearningRateSettings& settings, std::int64_t total_steps)
    : settings_(settings),
      warmup_steps_(
          settings.warmup_ratio
              ? static_cast<std::int64_t>(*settings.warmup_ratio * static_cast<double>(total_steps))
              : settings.warmup_steps),
      decay_steps_(settings.decay_steps),
      floor_(settings.stop_lr_ratio ? settings.start_lr * *settings.stop_lr_ratio
                                    : settings.stop_lr.value_or(5e-8)) {
  if (warmup_steps_ > 0 && warmup_steps_ >= total_steps) {
    throw Error("the warm-up of {} steps is not shorter than the run of {}", warmup_steps_,
                total_steps);
  }
  const std::int64_t decaying = total_steps - warmup_steps_;
  if (!settings.decay_rate && decay_steps_ >= decaying) {
    decay_steps_ = decaying / 10 > 100 ? 100 : decaying / 100 + 1;
  }
  const double decays = static_cast<double>(decaying) / static_cast<double>(decay_steps_);
  const double fall = std::max(floor_, 1e-10) / settings.start_lr;
  decay_rate_ = settings.decay_rate.value_or(decaying == 0 ? 1 : std::exp(std::log(fall) / decays));
}

double LearningRate::operator()(std::int64_t done) const {
  if (done < warmup_steps_) {
    const double progress = static_cast<double>(done) / static_cast<double>(warmup_steps_);
    return settings_.start_lr * std::lerp(settings_.warmup_start_factor, 1.0, progress);
  }
  const double decays =
      static_cast<double>(done - warmup_steps_) / static_cast<double>(decay_steps_);
  const double exponent = settings_.smooth ? decays : std::floor(decays);
  return std::max(floor_, settings_.start_lr * std::pow(decay_rate_, exponent));
}

double LearningRate::worker_factor(int workers) const {
  if (settings_.scale_by_worker == "linear") return workers;
  return settings_.scale_by_worker == "sqrt" ? std::sqrt(workers) : 1;
}

}  // namespace deepwell
