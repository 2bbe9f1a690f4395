#pragma once

#include <functional>

#include "deepwell/server/credentials.h"
#include "deepwell/server/hub.h"

namespace deepwell::server {

/// The server's port, and the thread that serves it. It tells workers from browsers, keeps out
/// strangers, and makes the hub's calls.
class Gate {
 public:
  /// Takes the port, and throws if that is beyond loopback and the credentials lack TLS or a token.
  Gate(const Address& address, Credentials credentials);
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate();

  /// With the port that the system chose, if it was 0.
  Address address() const;

  /// What the status page needs beside the hub.
  struct Page {
    Path curve;
    /// Asks for the bytes of the model's file. They may be delivered later, from any thread.
    using Deliver = std::function<void(std::string)>;
    std::function<void(Deliver)> fetch_model;
    Files files;
  };
  /// Starts to serve. The hub must outlive the gate.
  void open(Hub& hub, Page page);
  /// Has the gate's thread run `action`.
  void post(std::function<void()> action);
  /// Returns when the hub has no workers, or after a few seconds.
  void see_off_workers();

 private:
  class Network;
  std::unique_ptr<Network> network_;
};

}  // namespace deepwell::server
