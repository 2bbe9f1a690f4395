#pragma once

#include <atomic>
#include <thread>

#include "deepwell/server/protocol.h"

// Plain sockets on loopback, to misbehave with.

namespace deepwell::testing {

class Socket {
 public:
  /// Takes over a descriptor.
  explicit Socket(int descriptor) : descriptor_(descriptor) {}
  /// Not open, if nothing listens there.
  static Socket to(int port);
  Socket(Socket&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  ~Socket();

  int descriptor() const { return descriptor_; }
  /// Returns whether all of it was taken.
  bool write(std::string_view bytes) const;
  /// Less than `count` only if the connection has ended.
  std::string read(std::size_t count) const;

 private:
  int descriptor_;
};

std::string bytes_of(const server::Message& message);

/// A worker that does what the test says. It sends no heartbeats, and throws if it is surprised.
class Puppet {
 public:
  explicit Puppet(int port) : socket(Socket::to(port)) {}

  /// The next message but heartbeats, without its payload.
  server::Incoming receive() const;
  template <class Body>
  Body expect() const {
    const server::Incoming incoming = receive();
    if (incoming.header.kind != Body::kKind)
      throw Error("a message of kind {} came", static_cast<int>(incoming.header.kind));
    return server::decode<Body>(incoming.fields);
  }
  template <class Body>
  void send(const Body& body) const {
    socket.write(bytes_of(server::encode(body)));
  }

  void greet(std::int64_t worker);
  /// Greets, and asks for work.
  server::Assignment start(std::int64_t worker);
  /// The bytes of a push for a float64 model, with `value` as every element of the gradient.
  std::string push(const server::Ticket& ticket, double value = 0) const;
  server::Receipt::Verdict deliver(const server::Ticket& ticket, double value = 0) const;

  Socket socket;
  server::Welcome welcome;
};

/// A link between workers and their server that the test controls. Short messages always pass. Of
/// long ones from workers, only as many bytes as have been allowed do, which stalls a run in the
/// middle of a push.
class Relay {
 public:
  explicit Relay(int server_port);

  int port() const { return port_; }
  void lead_to(int server_port) { server_port_ = server_port; }
  void allow(std::int64_t bytes) { allowed_ += bytes; }
  bool is_stalled() const { return allowed_ == 0; }
  /// Breaks the connections that there are. New ones are taken.
  void cut();

 private:
  struct Pair {
    Socket worker, server;
  };

  void run(const std::stop_token& stop);
  bool forward(const Socket& from, const Socket& to, bool is_limited);

  Socket listener_;
  int port_ = 0;
  std::atomic<int> server_port_;
  std::atomic<std::int64_t> allowed_ = 0;
  std::atomic<bool> is_to_cut_ = false;
  std::jthread thread_;
};

}  // namespace deepwell::testing
