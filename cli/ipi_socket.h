#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace deepwell::cli {

/// A blocking connection to an i-PI server.
class IpiSocket {
 public:
  /// A Unix socket if there is a path, and otherwise TCP.
  struct Address {
    std::string path, host;
    std::uint16_t port = 0;
  };

  /// The server is often started at the same time, and gets `patience` seconds to appear.
  IpiSocket(const Address& address, double patience);
  IpiSocket(const IpiSocket&) = delete;
  IpiSocket& operator=(const IpiSocket&) = delete;
  ~IpiSocket();

  /// Fills the bytes. Returns false if the server has hung up before the first of them.
  bool receive(std::span<std::byte> bytes);
  void send(std::string_view bytes);

 private:
  struct Connection;
  std::unique_ptr<Connection> connection_;
};

std::string format_as(const IpiSocket::Address& address);

}  // namespace deepwell::cli
