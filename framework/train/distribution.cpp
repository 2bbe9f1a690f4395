#include "deepwell/train/distribution.h"

#include <fmt/format.h>

namespace deepwell {

void DistributedSettings::declare(Options& options) {
  options("strategy", strategy, "How several processes train: all_reduce or parameter_server.");
  options.check_one_of("strategy", strategy, {"all_reduce", "parameter_server"});
  options("optimizer_shards", optimizer_shards,
          "At most this many consecutive MPI ranks divide the optimizer's work.");
  options.check(optimizer_shards > 0, "optimizer_shards", "must be positive");

  const DistributedSettings neutral;
  const auto of_server = [&]<class T>(const char* key, T DistributedSettings::* member,
                                      const char* help) {
    options(key, this->*member, help);
    options.check(uses_server() || this->*member == neutral.*member, key,
                  "needs the strategy parameter_server");
  };
  const auto check_range = [&]<class T>(const char* key, T value, std::type_identity_t<T> least,
                                        std::type_identity_t<T> most) {
    options.check(value >= least && value <= most, key,
                  fmt::format("must be from {} to {}", least, most));
  };
  of_server("batches_per_step", &DistributedSettings::batches_per_step,
            "The batches that the server joins in a step. By default, one for each rank that is "
            "working for it.");
  check_range("batches_per_step", batches_per_step.value_or(1), 1, kMaxBatchesPerStep);
  of_server("staleness", &DistributedSettings::staleness,
            "A gradient may come from weights that are this many steps old.");
  check_range("staleness", staleness, 0, 64);
  of_server("local_steps", &DistributedSettings::local_steps,
            "The steps that workers take by themselves before the server averages their weights.");
  check_range("local_steps", local_steps, 1, 1000);
  options.check(staleness == 0 || local_steps == 1, "local_steps",
                "and staleness exclude each other");
  of_server("transfer", &DistributedSettings::transfer,
            "How gradients and weights travel: exact, or as bfloat16 with error feedback.");
  options.check_one_of("transfer", transfer, {"exact", "bfloat16"});
  of_server("timeout", &DistributedSettings::timeout,
            "Seconds after which a silent peer is dropped, and unfinished work is offered to an "
            "idle worker.");
  check_range("timeout", timeout, 0.1, 86400);
  of_server("max_workers", &DistributedSettings::max_workers,
            "The workers that the server takes at once. A group counts as one.");
  check_range("max_workers", max_workers, 1, kMaxBatchesPerStep);
}

}  // namespace deepwell
