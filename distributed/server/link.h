#pragma once

#include "deepwell/server/credentials.h"
#include "deepwell/server/peer.h"

namespace deepwell::server {

/// A worker's connection to the server. Its calls throw Disconnected if the connection ends, or if
/// the process is asked to stop while they wait.
class Link {
 public:
  virtual ~Link() = default;

  /// Ends the time for the greeting, and starts the heartbeats.
  virtual void trust(double timeout) = 0;
  /// Returns at once. The payloads must stay as they are until the server has answered.
  virtual void send(Message message) = 0;
  virtual Incoming receive() = 0;
  virtual void read_payload(std::span<const Array> arrays) = 0;
};

/// Over TCP. A thread of its own keeps up the heartbeats while the worker computes.
std::unique_ptr<Link> connect(const Address& address, const Credentials& credentials);

}  // namespace deepwell::server
