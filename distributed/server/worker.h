#pragma once

#include <functional>

#include "deepwell/server/link.h"
#include "deepwell/train/exchange.h"

namespace deepwell::server {

struct WorkerSettings {
  Address server;
  Credentials credentials;
  /// The digest of the only model that it will work on, or empty.
  std::string model;
  /// How long it tries to reach a server that it has lost, or has yet to find, s.
  double patience = 600;
  /// Whether it waits for a server that has stopped before the end of the run.
  bool outlasts_server = true;
  /// In place of a connection to that address.
  std::function<std::unique_ptr<Link>()> shortcut;
};

/// Works for the server until the run ends, or the process is asked to stop. All processes of the
/// exchange call it, and are one worker: rank 0 talks to the server, and pushes their sum. Throws
/// if it is turned away, or runs out of patience.
void work(const WorkerSettings& settings, Exchange& group);

}  // namespace deepwell::server
