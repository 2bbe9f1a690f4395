#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <deque>

#include "deepwell/server/credentials.h"
#include "deepwell/server/peer.h"

namespace deepwell::server {

namespace asio = boost::asio;
using asio::awaitable;
using Tcp = asio::ip::tcp;

/// TLS 1.3. With a key it is a server's, and otherwise it trusts that one certificate.
struct TlsContext;
std::shared_ptr<TlsContext> make_tls_context(const Credentials& credentials);

/// A connection, with its framing, heartbeats and deadlines, for either side. Only the thread of
/// its executor may touch it. What waits throws Disconnected when the connection ends.
class Channel final : public Peer, public std::enable_shared_from_this<Channel> {
 public:
  /// It closes after `seconds`, unless it is given more time or trust.
  static std::shared_ptr<Channel> open(Tcp::socket socket, double seconds);
  explicit Channel(Tcp::socket socket);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel() override;

  void close_after(double seconds);
  /// From now on it sends heartbeats, and closes only if a read gets nothing for `timeout` seconds.
  void trust(double timeout);

  awaitable<void> connect(Tcp::resolver::results_type endpoints);
  /// The first byte, which stays unread.
  awaitable<char> peek();
  /// Throws Violation if the peer does not speak TLS, or has another certificate.
  awaitable<void> secure(std::shared_ptr<TlsContext> context);

  awaitable<std::size_t> read_some(std::span<std::byte> bytes);
  awaitable<void> read(std::span<std::byte> bytes);
  /// The next message that is not a heartbeat. `first` is a byte of it that has been read already.
  awaitable<Incoming> receive(std::uint64_t max_field_bytes, std::optional<char> first = {});
  awaitable<void> read_payload(std::span<const Array> arrays);
  /// Reads and forgets that many bytes.
  awaitable<void> skip(std::uint64_t bytes);

  /// Past the queue of send(), for a connection that does not use that.
  awaitable<void> write(std::span<const std::byte> bytes);
  void send(Message message) override;
  void close(std::string reason) override;

 private:
  struct Tls;

  awaitable<void> watch();
  awaitable<void> write_queue();
  [[noreturn]] void fail(const boost::system::error_code& error) const;

  Tcp::socket socket_;
  std::unique_ptr<Tls> tls_;
  asio::steady_timer timer_;
  Clock::time_point deadline_;
  std::optional<Clock::duration> timeout_;  // Once the peer is trusted.
  std::deque<Message> queue_;
  std::optional<std::string> closed_;  // The reason.
};

}  // namespace deepwell::server
