#pragma once

#include <array>

#include "deepwell/potential/evaluator.h"
#include "deepwell/train/exchange.h"

namespace deepwell {

/// The section `validating`.
struct WholeValidationSettings {
  bool full_validation = false;
  std::int64_t validation_freq = 5000;
  double full_val_start = 0.5;
  std::string full_val_file = "val.log";
  std::string validation_metric = "E:MAE";
  bool save_best = true;
  std::optional<std::string> save_best_dir;
  std::int64_t max_best_ckpt = 1;

  void declare(Options& options);
  /// Whether one is due at a step after `before`, up to `after`.
  bool is_due(std::int64_t before, std::int64_t after, std::int64_t total_steps) const;
  /// The position of validation_metric among the Metrics. Throws if it is none of them.
  std::size_t metric() const;
};

constexpr std::array<std::string_view, 6> kMetricNames{"E:MAE",  "E:RMSE", "F:MAE",
                                                       "F:RMSE", "V:MAE",  "V:RMSE"};
/// In that order: eV per atom, eV/Å and eV per atom. NaN where no frame has the label.
using Metrics = std::array<double, kMetricNames.size()>;

/// The labels that the metrics compare with.
std::vector<Field> metric_labels();

/// A potential's errors on all frames of the systems. The processes take the frames in turn.
Metrics measure_whole(Evaluator& evaluator, std::span<const System> systems, Exchange& exchange);

}  // namespace deepwell
