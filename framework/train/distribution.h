#pragma once

#include "deepwell/base/options.h"

namespace deepwell {

constexpr std::int64_t kMaxBatchesPerStep = 1 << 16;

/// training.distributed
struct DistributedSettings {
  std::string strategy = "all_reduce";
  std::int64_t optimizer_shards = 16;

  /// The rest are the parameter server's.
  std::optional<std::int64_t> batches_per_step;
  std::int64_t staleness = 0;
  std::int64_t local_steps = 1;
  std::string transfer = "exact";
  double timeout = 60;  // s
  std::int64_t max_workers = 512;

  void declare(Options& options);

  bool uses_server() const { return strategy == "parameter_server"; }
  bool narrows() const { return transfer != "exact"; }
};

}  // namespace deepwell
