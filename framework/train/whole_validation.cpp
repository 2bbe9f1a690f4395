#include "deepwell/train/whole_validation.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "deepwell/base/text.h"

namespace deepwell {

void WholeValidationSettings::declare(Options& options) {
  options("full_validation", full_validation,
          "Whether a potential is tested on all of its validation data as it trains.");
  options("validation_freq", validation_freq, "Steps between those tests.");
  options.check(validation_freq > 0, "validation_freq", "must be positive");
  options("full_val_start", full_val_start,
          "The step of the first: a share of the run if it is below 1, and never if it is 1.");
  options.check(full_val_start >= 0 && full_val_start < 1e18, "full_val_start",
                "must be a share or a step");
  options("full_val_file", full_val_file, "Where their errors are written.");
  options("validation_metric", validation_metric,
          "What ranks the checkpoints: E, F or V, and then :MAE or :RMSE.");
  options("save_best", save_best, "Whether the best are kept, as best.ckpt-STEP.dw.");
  options("save_best_dir", save_best_dir, "A folder for those, in place of save_ckpt's.");
  options("max_best_ckpt", max_best_ckpt, "How many are kept.");
  options.check(max_best_ckpt > 0, "max_best_ckpt", "must be positive");
  options.refuse("ema_full_validation", "false");
  options.ignore({"compiled_infer", "tf32_infer", "amp_infer"});
}

bool WholeValidationSettings::is_due(std::int64_t before, std::int64_t after,
                                     std::int64_t total_steps) const {
  const auto start = static_cast<std::int64_t>(
      full_val_start * (full_val_start < 1 ? static_cast<double>(total_steps) : 1));
  if (!full_validation || full_val_start == 1 || after < start) return false;
  return after - (after - start) % validation_freq > before;
}

std::size_t WholeValidationSettings::metric() const {
  const auto* found = std::ranges::find(kMetricNames, lowercase(validation_metric), lowercase);
  if (found == kMetricNames.end()) {
    throw Error("validating.validation_metric is '{}', not one of {}", validation_metric,
                fmt::join(kMetricNames, ", "));
  }
  return found - kMetricNames.begin();
}

std::vector<Field> metric_labels() { return {energy_label(), force_label(), virial_label()}; }

Metrics measure_whole(Evaluator& evaluator, std::span<const System> systems, Exchange& exchange) {
  const std::vector<Field> labels = metric_labels();
  const Array totals(DType::float64, {std::ssize(labels), 3});  // Absolute, squared and count.
  const auto sums_of = [&](std::size_t label) { return totals.as<double>().subspan(3 * label, 3); };
  const auto compare = [&](const Frame& frame) {
    const Prediction predicted = evaluator(frame);
    for (std::size_t index = 0; index < labels.size(); ++index) {
      const Field& label = labels[index];
      const std::vector<double>* given = frame.find(label.name);
      if (given == nullptr || (label.name == virial_label().name && !frame.cell.any_periodic()))
        continue;
      const std::vector<double>& values = predicted.fields.at(label.name);
      const std::span<double> sums = sums_of(index);
      for (std::size_t at = 0; at < values.size(); ++at) {
        const double error =
            (values[at] - given->at(at)) / (label.per_atom ? 1 : static_cast<double>(frame.size()));
        sums[0] += std::abs(error);
        sums[1] += error * error;
        ++sums[2];
      }
    }
  };
  std::size_t number = 0;
  for (const System& system : systems) {
    for (const Frame& frame : system.frames) {
      if (exchange.takes(number++)) compare(frame);
    }
  }
  exchange.sum(totals);

  Metrics metrics{};
  for (std::size_t index = 0; index < labels.size(); ++index) {
    const std::span<double> sums = sums_of(index);
    const double count = sums[2] > 0 ? sums[2] : std::nan("");
    metrics[2 * index] = sums[0] / count;
    metrics[2 * index + 1] = std::sqrt(sums[1] / count);
  }
  return metrics;
}

}  // namespace deepwell
