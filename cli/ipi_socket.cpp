#include "deepwell/cli/ipi_socket.h"

#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>
#include <chrono>
#include <thread>
#include <vector>

#include "deepwell/base/error.h"

namespace deepwell::cli {

namespace asio = boost::asio;

struct IpiSocket::Connection {
  using Protocol = asio::generic::stream_protocol;

  std::vector<Protocol::endpoint> resolve(const Address& address) {
    if (!address.path.empty()) return {asio::local::stream_protocol::endpoint(address.path)};
    std::vector<Protocol::endpoint> endpoints;
    asio::ip::tcp::resolver resolver(context);
    for (const auto& entry : resolver.resolve(address.host, std::to_string(address.port))) {
      endpoints.emplace_back(entry.endpoint());
    }
    return endpoints;
  }

  void connect(const Address& address, double patience) {
    using Clock = std::chrono::steady_clock;
    const auto start = Clock::now();
    const std::vector<Protocol::endpoint> endpoints = resolve(address);
    boost::system::error_code error;
    do {
      for (const Protocol::endpoint& endpoint : endpoints) {
        socket = Protocol::socket(context);
        if (!socket.connect(endpoint, error)) return;
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    } while (std::chrono::duration<double>(Clock::now() - start).count() < patience);
    throw Error("{}", error.message());
  }

  asio::io_context context;
  Protocol::socket socket{context};
};

IpiSocket::IpiSocket(const Address& address, double patience)
    : connection_(std::make_unique<Connection>()) {
  within(fmt::format("cannot reach i-PI at {}", address),
         [&] { connection_->connect(address, patience); });
  // Each message waits for an answer, so none may be held back.
  if (address.path.empty()) connection_->socket.set_option(asio::ip::tcp::no_delay(true));
}

IpiSocket::~IpiSocket() = default;

bool IpiSocket::receive(std::span<std::byte> bytes) {
  boost::system::error_code error;
  const std::size_t count =
      asio::read(connection_->socket, asio::buffer(bytes.data(), bytes.size()), error);
  if (count == 0 && (error == asio::error::eof || error == asio::error::connection_reset)) {
    return false;
  }
  if (error) throw Error("the connection to i-PI broke: {}", error.message());
  return true;
}

void IpiSocket::send(std::string_view bytes) {
  boost::system::error_code error;
  asio::write(connection_->socket, asio::buffer(bytes), error);
  if (error) throw Error("the connection to i-PI broke: {}", error.message());
}

std::string format_as(const IpiSocket::Address& address) {
  return address.path.empty() ? fmt::format("{}:{}", address.host, address.port) : address.path;
}

}  // namespace deepwell::cli
