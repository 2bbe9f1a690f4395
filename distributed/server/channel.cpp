#include "deepwell/server/channel.h"

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/connect.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/ssl.hpp>

namespace deepwell::server {
namespace {

namespace ssl = asio::ssl;

constexpr auto kErrorAndResult = asio::as_tuple(asio::use_awaitable);
constexpr int kHeartbeatsPerTimeout = 5;
/// Each side waits for an answer before it says more, so a longer queue is not being read.
constexpr std::size_t kLongestQueue = 16;

}  // namespace

struct TlsContext {
  ssl::context context;
  ssl::stream_base::handshake_type role;
};

std::shared_ptr<TlsContext> make_tls_context(const Credentials& credentials) {
  if (credentials.certificate.empty()) return nullptr;
  const bool serves = !credentials.key.empty();
  auto tls =
      std::make_shared<TlsContext>(ssl::context(ssl::context::tlsv13),
                                   serves ? ssl::stream_base::server : ssl::stream_base::client);
  within("the credentials are damaged", [&] {
    if (serves) {
      tls->context.use_certificate(asio::buffer(credentials.certificate), ssl::context::pem);
      tls->context.use_private_key(asio::buffer(credentials.key), ssl::context::pem);
    } else {
      tls->context.add_certificate_authority(asio::buffer(credentials.certificate));
      tls->context.set_verify_mode(ssl::verify_peer);
    }
  });
  return tls;
}

struct Channel::Tls {
  ssl::stream<Tcp::socket&> stream;
};

Channel::Channel(Tcp::socket socket) : socket_(std::move(socket)), timer_(socket_.get_executor()) {}
Channel::~Channel() = default;

std::shared_ptr<Channel> Channel::open(Tcp::socket socket, double seconds) {
  auto channel = std::make_shared<Channel>(std::move(socket));
  channel->close_after(seconds);
  asio::co_spawn(
      channel->timer_.get_executor(), [channel] { return channel->watch(); }, asio::detached);
  return channel;
}

void Channel::close_after(double seconds) {
  timeout_.reset();
  deadline_ = Clock::now() + duration_of(seconds);
  timer_.cancel();
}

void Channel::trust(double timeout) {
  timeout_ = duration_of(timeout);
  deadline_ = Clock::time_point::max();
  timer_.cancel();
  boost::system::error_code closed_already;
  std::ignore = socket_.set_option(Tcp::no_delay(true), closed_already);
}

awaitable<void> Channel::watch() {
  while (!closed_) {
    timer_.expires_at(timeout_ ? Clock::now() + *timeout_ / kHeartbeatsPerTimeout : deadline_);
    co_await timer_.async_wait(kErrorAndResult);
    if (Clock::now() >= deadline_) close("it was silent for too long");
    if (timeout_ && queue_.empty()) send(encode(Heartbeat{}));
  }
}

void Channel::close(std::string reason) {
  if (closed_) return;
  closed_ = std::move(reason);
  boost::system::error_code of_no_consequence;
  std::ignore = socket_.close(of_no_consequence);
  timer_.cancel();
}

void Channel::fail(const boost::system::error_code& error) const {
  const bool hung_up = error == asio::error::eof || error == ssl::error::stream_truncated;
  throw Disconnected("{}", closed_.value_or(hung_up ? "it hung up" : error.message()));
}

awaitable<void> Channel::connect(Tcp::resolver::results_type endpoints) {
  const auto [error, endpoint] = co_await asio::async_connect(socket_, endpoints, kErrorAndResult);
  if (error) fail(error);
}

awaitable<char> Channel::peek() {
  char first = 0;
  const auto [error, count] = co_await socket_.async_receive(
      asio::buffer(&first, 1), Tcp::socket::message_peek, kErrorAndResult);
  if (error) fail(error);
  co_return first;
}

awaitable<void> Channel::secure(std::shared_ptr<TlsContext> context) {
  tls_ = std::make_unique<Tls>(ssl::stream<Tcp::socket&>(socket_, context->context));
  const auto [error] = co_await tls_->stream.async_handshake(context->role, kErrorAndResult);
  if (error && error.category() == asio::error::get_ssl_category())
    throw Violation("TLS failed: {}", error.message());
  if (error) fail(error);
}

awaitable<std::size_t> Channel::read_some(std::span<std::byte> bytes) {
  if (timeout_) deadline_ = Clock::now() + *timeout_;
  const asio::mutable_buffer buffer(bytes.data(), bytes.size());
  auto reading = tls_ ? tls_->stream.async_read_some(buffer, kErrorAndResult)
                      : socket_.async_read_some(buffer, kErrorAndResult);
  const auto [error, count] = co_await std::move(reading);
  if (error) fail(error);
  if (timeout_) deadline_ = Clock::time_point::max();
  co_return count;
}

awaitable<void> Channel::read(std::span<std::byte> bytes) {
  while (!bytes.empty()) bytes = bytes.subspan(co_await read_some(bytes));
}

awaitable<Incoming> Channel::receive(std::uint64_t max_field_bytes, std::optional<char> first) {
  constexpr std::uint64_t kAtOnce = 1 << 20;  // Memory is spent only as the bytes arrive.
  Incoming incoming;
  auto& [header, fields] = incoming;
  do {
    if (first) header.magic[0] = *first;
    co_await read(std::as_writable_bytes(std::span(&header, 1)).subspan(first ? 1 : 0));
    first.reset();
    if (header.magic != Header::kMagic) throw Violation("it does not speak Deepwell's protocol");
    if (header.version != kProtocolVersion && header.kind != Kind::farewell) {
      throw Violation("protocol version {} was spoken, and {} is needed", header.version,
                      kProtocolVersion);
    }
  } while (header.kind == Kind::heartbeat && header.field_bytes == 0 && header.payload_bytes == 0);

  if (header.field_bytes > max_field_bytes) {
    throw Violation("a message has {} bytes of fields, and {} are allowed", header.field_bytes,
                    max_field_bytes);
  }
  while (fields.size() < header.field_bytes) {
    const std::size_t done = fields.size();
    fields.resize(std::min(header.field_bytes, done + kAtOnce));
    co_await read(std::as_writable_bytes(std::span(fields)).subspan(done));
  }
  co_return incoming;
}

awaitable<void> Channel::read_payload(std::span<const Array> arrays) {
  for (const Array& array : arrays) co_await read(array.bytes());
}

awaitable<void> Channel::skip(std::uint64_t bytes) {
  static thread_local std::array<std::byte, 1 << 16> bin;  // Shared, as nobody looks at it.
  while (bytes > 0)
    bytes -= co_await read_some(std::span(bin).first(std::min<std::uint64_t>(bytes, bin.size())));
}

awaitable<void> Channel::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const asio::const_buffer buffer(bytes.data(), bytes.size());
    auto writing = tls_ ? tls_->stream.async_write_some(buffer, kErrorAndResult)
                        : socket_.async_write_some(buffer, kErrorAndResult);
    const auto [error, count] = co_await std::move(writing);
    if (error) fail(error);
    bytes = bytes.subspan(count);
  }
}

void Channel::send(Message message) {
  if (queue_.size() >= kLongestQueue) close("it does not read what it is sent");
  if (closed_) return;
  queue_.push_back(std::move(message));
  if (queue_.size() > 1) return;
  // A failed write is left for the reader to notice, since a farewell may still be waiting for it.
  asio::co_spawn(
      timer_.get_executor(), [self = shared_from_this()] { return self->write_queue(); },
      asio::detached);
}

awaitable<void> Channel::write_queue() {
  for (; !queue_.empty(); queue_.pop_front()) {
    const Message& message = queue_.front();
    co_await write(std::as_bytes(std::span(message.head)));
    for (const Payload& payload : message.payloads) {
      for (const Array& array : *payload) co_await write(array.bytes());
    }
  }
}

}  // namespace deepwell::server
