#pragma once

#include <chrono>

#include "deepwell/server/protocol.h"

namespace deepwell::server {

using Clock = std::chrono::steady_clock;

/// A signal handler can wake nobody, so whoever waits looks for a request to stop this often.
constexpr std::chrono::milliseconds kBetweenStopChecks(50);

inline Clock::duration duration_of(double seconds) {
  return std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
}
inline double seconds_of(Clock::duration duration) {
  return std::chrono::duration<double>(duration).count();
}

/// A connection has ended, or could not be made. Another try may succeed.
struct Disconnected : Error {
  using Error::Error;
};

/// The other end of a connection.
class Peer {
 public:
  virtual ~Peer() = default;

  /// Returns at once. Messages leave in order.
  virtual void send(Message message) = 0;
  virtual void close(std::string reason) = 0;
};

}  // namespace deepwell::server
