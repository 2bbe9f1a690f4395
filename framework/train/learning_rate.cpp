#include "deepwell/train/learning_rate.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "deepwell/base/error.h"

namespace deepwell {
namespace {

/// The warm-up has had two places. In the older one, only the keys given are declared.
void declare_warmup(LearningRateSettings& settings, Options& options, bool is_older_place) {
  const auto option = [&](std::string_view key, auto& value, std::string_view help) {
    if (!is_older_place || options.has(key)) options(key, value, help);
  };
  option("warmup_steps", settings.warmup_steps,
         "Steps over which the rate rises linearly to start_lr.");
  option("warmup_ratio", settings.warmup_ratio, "warmup_steps as a share of the run.");
  const std::optional<double> ratio = settings.warmup_ratio;
  options.check(
      ratio ? settings.warmup_steps == 0 && *ratio >= 0 && *ratio < 1 : settings.warmup_steps >= 0,
      "warmup_steps", "or a warmup_ratio below 1 may be given, and not be negative");
  option("warmup_start_factor", settings.warmup_start_factor,
         "The first rate as a share of start_lr.");
}

std::int64_t share_of(std::int64_t steps, double ratio) {
  return static_cast<std::int64_t>(ratio * static_cast<double>(steps));
}

}  // namespace

void LearningRateSettings::declare(Options& options) {
  options("type", type, "exp, cosine, or wsd, which holds start_lr until a last phase of decay.");
  options.check_one_of("type", type, {"exp", "cosine", "wsd"});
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
  options("decay_phase_ratio", decay_phase_ratio, "The share of the run over which wsd decays.");
  options.check(decay_phase_ratio > 0 && decay_phase_ratio <= 1, "decay_phase_ratio",
                "must be above 0 and at most 1");
  options("decay_type", decay_type, "How wsd decays: inverse_linear, cosine or linear.");
  options.check_one_of("decay_type", decay_type, {"inverse_linear", "cosine", "linear"});
  const LearningRateSettings unset;
  options.check(type == "exp" || (decay_steps == unset.decay_steps && !decay_rate && !smooth),
                "type", "must be exp for decay_steps, decay_rate and smooth to apply");
  options.check(type == "wsd" || (decay_phase_ratio == unset.decay_phase_ratio &&
                                  decay_type == unset.decay_type),
                "type", "must be wsd for decay_phase_ratio and decay_type to apply");
  options.check(type != "wsd" || (stop_lr != 0.0 && stop_lr_ratio != 0.0), "stop_lr",
                "and stop_lr_ratio must be positive for wsd");
  declare_warmup(*this, options, /*is_older_place=*/false);
  options("scale_by_worker", scale_by_worker,
          "How the rate grows with the number of MPI ranks: none, linear or sqrt.");
  options.check_one_of("scale_by_worker", scale_by_worker, {"none", "linear", "sqrt"});
}

void LearningRateSettings::read_older_keys(Options& training) {
  declare_warmup(*this, training, /*is_older_place=*/true);
}

LearningRate::LearningRate(const LearningRateSettings& settings, std::int64_t total_steps)
    : settings_(settings),
      warmup_steps_(settings.warmup_ratio ? share_of(total_steps, *settings.warmup_ratio)
                                          : settings.warmup_steps),
      decaying_steps_(total_steps - warmup_steps_),
      falling_steps_(decaying_steps_),
      decay_steps_(settings.decay_steps),
      floor_(settings.stop_lr_ratio ? settings.start_lr * *settings.stop_lr_ratio
                                    : settings.stop_lr.value_or(5e-8)) {
  if (warmup_steps_ > 0 && warmup_steps_ >= total_steps) {
    throw Error("the warm-up of {} steps is not shorter than the run of {}", warmup_steps_,
                total_steps);
  }
  if (settings.type == "wsd") {
    falling_steps_ = std::min(share_of(total_steps, settings.decay_phase_ratio), decaying_steps_);
  }
  falling_steps_ = std::max<std::int64_t>(1, falling_steps_);
  if (!settings.decay_rate && decay_steps_ >= decaying_steps_) {
    decay_steps_ = decaying_steps_ / 10 > 100 ? 100 : decaying_steps_ / 100 + 1;
  }
  const double decays = static_cast<double>(decaying_steps_) / static_cast<double>(decay_steps_);
  const double fall = std::max(floor_, 1e-10) / settings.start_lr;
  decay_rate_ =
      settings.decay_rate.value_or(decaying_steps_ == 0 ? 1 : std::exp(std::log(fall) / decays));
}

double LearningRate::operator()(std::int64_t done) const {
  if (done < warmup_steps_) {
    const double progress = static_cast<double>(done) / static_cast<double>(warmup_steps_);
    return settings_.start_lr * std::lerp(settings_.warmup_start_factor, 1.0, progress);
  }
  done -= warmup_steps_;
  return settings_.type == "exp" ? exponential(done) : stable_then_falling(done);
}

double LearningRate::stable_then_falling(std::int64_t done) const {
  const double start = settings_.start_lr;
  const std::int64_t fallen = done - (decaying_steps_ - falling_steps_);
  if (fallen <= 0) return start;
  if (fallen >= falling_steps_) return floor_;
  const double progress = static_cast<double>(fallen) / static_cast<double>(falling_steps_);
  if (settings_.type == "cosine" || settings_.decay_type == "cosine") {
    return std::lerp(floor_, start, (1 + std::cos(std::numbers::pi * progress)) / 2);
  }
  if (settings_.decay_type == "linear") return std::lerp(start, floor_, progress);
  return 1 / std::lerp(1 / start, 1 / floor_, progress);
}

double LearningRate::exponential(std::int64_t done) const {
  const double decays = static_cast<double>(done) / static_cast<double>(decay_steps_);
  const double exponent = settings_.smooth ? decays : std::floor(decays);
  return std::max(floor_, settings_.start_lr * std::pow(decay_rate_, exponent));
}

double LearningRate::worker_factor(int workers) const {
  if (settings_.scale_by_worker == "linear") return workers;
  return settings_.scale_by_worker == "sqrt" ? std::sqrt(workers) : 1;
}

}  // namespace deepwell
