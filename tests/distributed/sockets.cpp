#include "distributed/sockets.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#include <cstring>
#include <list>

namespace deepwell::testing {
namespace {

sockaddr_in loopback(int port) { return {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}}; }

Socket new_socket() {
  Socket made(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int yes = 1;
  const timeval never_hangs{.tv_sec = 120};
  setsockopt(made.descriptor(), IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
  setsockopt(made.descriptor(), SOL_SOCKET, SO_RCVTIMEO, &never_hangs, sizeof never_hangs);
  return made;
}

}  // namespace

Socket Socket::to(int port) {
  Socket made = new_socket();
  const sockaddr_in address = loopback(port);
  if (connect(made.descriptor(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    return Socket(-1);
  return made;
}

Socket::~Socket() {
  if (descriptor_ >= 0) close(descriptor_);
}

bool Socket::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t sent = send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno == EINTR) continue;
    if (sent < 0) return false;
    bytes.remove_prefix(sent);
  }
  return true;
}

std::string Socket::read(std::size_t count) const {
  std::string bytes(count, '\0');
  std::size_t done = 0;
  while (done < count) {
    const ssize_t got = recv(descriptor_, &bytes[done], count - done, 0);
    if (got < 0 && errno == EAGAIN) throw Error("nothing comes, and the connection stays open");
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) break;
    done += got;
  }
  bytes.resize(done);
  return bytes;
}

std::string bytes_of(const server::Message& message) {
  std::string bytes = message.head;
  for (const server::Payload& payload : message.payloads) {
    for (const Array& array : *payload)
      bytes.append(reinterpret_cast<const char*>(array.bytes().data()), array.bytes().size());
  }
  return bytes;
}

server::Incoming Puppet::receive() const {
  server::Incoming incoming;
  while (incoming.header.kind == server::Kind::heartbeat) {
    const std::string head = socket.read(sizeof incoming.header);
    if (head.size() < sizeof incoming.header) throw Error("the server hung up");
    std::memcpy(&incoming.header, head.data(), head.size());
  }
  incoming.fields = socket.read(incoming.header.field_bytes);
  socket.read(incoming.header.payload_bytes);
  return incoming;
}

void Puppet::greet(std::int64_t worker) {
  send(server::Hello{.name = fmt::format("puppet {}", worker), .worker = worker});
  welcome = expect<server::Welcome>();
}

server::Assignment Puppet::start(std::int64_t worker) {
  greet(worker);
  send(server::Ready{});
  return expect<server::Assignment>();
}

std::string Puppet::push(const server::Ticket& ticket, double value) const {
  const std::int64_t count = welcome.push_bytes.at(0) / 8;
  const auto gradient =
      std::make_shared<server::Arrays>(1, Array({count}, std::vector(count, value)));
  return bytes_of(server::encode(
      server::Push{ticket, 2, {std::vector(welcome.tally_sizes.at(0), 1.0)}}, {gradient}));
}

server::Receipt::Verdict Puppet::deliver(const server::Ticket& ticket, double value) const {
  socket.write(push(ticket, value));
  return expect<server::Receipt>().verdict;
}

Relay::Relay(int server_port) : listener_(new_socket()), server_port_(server_port) {
  sockaddr_in address = loopback(0);
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(listener_.descriptor(), generic, size) != 0 ||
      listen(listener_.descriptor(), SOMAXCONN) != 0 ||
      getsockname(listener_.descriptor(), generic, &size) != 0) {
    throw Error("the relay cannot listen");
  }
  port_ = ntohs(address.sin_port);
  thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

void Relay::cut() {
  is_to_cut_ = true;
  is_to_cut_.wait(true);
}

void Relay::run(const std::stop_token& stop) {
  std::list<Pair> pairs;
  while (!stop.stop_requested()) {
    pollfd knock{listener_.descriptor(), POLLIN};
    if (poll(&knock, 1, /*timeout=*/1) > 0) {
      pairs.push_back(
          {Socket(accept4(knock.fd, nullptr, nullptr, SOCK_CLOEXEC)), Socket::to(server_port_)});
    }
    pairs.remove_if([&](const Pair& pair) {
      return !forward(pair.server, pair.worker, false) || !forward(pair.worker, pair.server, true);
    });
    if (!is_to_cut_) continue;
    pairs.clear();
    is_to_cut_ = false;
    is_to_cut_.notify_one();
  }
}

/// Returns whether the connection lives.
bool Relay::forward(const Socket& from, const Socket& to, bool is_limited) {
  constexpr ssize_t kShort = 512;
  std::array<char, 1 << 16> bytes;
  ssize_t count = recv(from.descriptor(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_PEEK);
  if (count <= 0) return count < 0 && errno == EAGAIN;
  if (is_limited && count > kShort) {
    count = std::min<ssize_t>(count, allowed_);
    allowed_ -= count;
  }
  return to.write(from.read(count));
}

}  // namespace deepwell::testing
