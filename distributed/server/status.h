#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace deepwell::server {

/// What the server offers as it is: bytes, by the paths of their addresses.
using Files = std::map<std::string, std::string>;

/// What the status page shows. The counts are since this server started.
struct Status {
  struct Worker {
    std::string name, address;
    std::int64_t ranks = 1;
    bool is_busy = false;
    std::int64_t pushes = 0;
    double seconds_per_push = 0;  // Of the last one, from its assignment.
  };

  std::int64_t step = 0, total_steps = 0;
  double steps_per_second = 0, frames_per_second = 0;
  /// [staleness]: the accepted pushes whose weights were that many rounds old.
  std::vector<std::int64_t> staleness;
  std::int64_t superfluous = 0, not_finite = 0, workers_lost = 0;
  /// Of payloads, in assignments and in pushes.
  std::int64_t bytes_sent = 0, bytes_received = 0;
  std::vector<Worker> workers;
  bool has_live_page = false;
};

}  // namespace deepwell::server
