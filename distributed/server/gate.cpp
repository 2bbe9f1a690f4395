#include "deepwell/server/gate.h"

#include <sys/resource.h>

#include <algorithm>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <future>
#include <list>

#include "deepwell/base/log.h"
#include "deepwell/server/channel.h"
#include "deepwell/server/http.h"
#include "deepwell/server/status_page.h"
#include "deepwell/server/turnstile.h"

namespace deepwell::server {
namespace {

constexpr char kTlsHandshake = 0x16;

/// Connections that are not workers'. One more closes the oldest, so silent ones lock nobody out.
constexpr std::size_t kMostStrangers = 128;
constexpr double kStrangerSeconds = 10;
constexpr double kPartingSeconds = 5;
constexpr double kSecondsBetweenLooks = 0.1;
constexpr std::int64_t kMostDownloads = 2;
/// The memory for pushes that are arriving. The rest wait in their senders' sockets.
constexpr std::int64_t kUploadBytes = 128 << 20;

awaitable<void> pause_for(asio::any_io_executor executor, double seconds) {
  asio::steady_timer timer(executor, duration_of(seconds));
  co_await timer.async_wait(kNeverThrow);
}

/// Each worker takes a descriptor, and the usual soft limit is 1,024.
void allow_all_descriptors() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

Address address_of(const Tcp::endpoint& endpoint) {
  return {endpoint.address().to_string(), endpoint.port()};
}

}  // namespace

class Gate::Network {
 public:
  Network(const Address& address, Credentials credentials)
      : credentials_(std::move(credentials)), tls_(make_tls_context(credentials_)) {
    const Tcp::endpoint endpoint =
        *Tcp::resolver(thread)
             .resolve(address.host, std::to_string(address.port), Tcp::resolver::numeric_service)
             .begin();
    if (!endpoint.address().is_loopback() && (!tls_ || credentials_.token.empty()))
      throw Error("an address beyond loopback needs TLS and a token");
    boost::system::error_code error;
    acceptor_.open(endpoint.protocol());
    acceptor_.set_option(Tcp::acceptor::reuse_address(true));
    if (acceptor_.bind(endpoint, error) ||
        acceptor_.listen(Tcp::acceptor::max_listen_connections, error))
      throw Error("{}", error.message());
    bound = {address.host, acceptor_.local_endpoint().port()};
  }
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;
  ~Network() {
    thread.stop();
    thread.join();
  }

  void open(Hub& hub, Page page) {
    allow_all_descriptors();
    hub_ = &hub;
    page_ = std::move(page);
    uploads_ = Turnstile(std::clamp<std::int64_t>(
        kUploadBytes / std::max<std::int64_t>(1, hub.largest_push()), 2, 16));
    asio::co_spawn(thread, accept(), asio::detached);
    asio::co_spawn(thread, look_for_overdue_work(), asio::detached);
  }

  awaitable<void> wait_for_workers() {
    const auto deadline =
        Clock::now() + duration_of(std::min(kPartingSeconds, hub_->settings().timeout));
    while (hub_->has_workers() && Clock::now() < deadline)
      co_await pause_for(thread.get_executor(), 0.01);
  }

 private:
  double stranger_seconds() const { return std::min(kStrangerSeconds, hub_->settings().timeout); }

  awaitable<void> look_for_overdue_work() {
    for (;;) {
      co_await pause_for(thread.get_executor(),
                         std::min(kSecondsBetweenLooks, hub_->settings().timeout / 4));
      hub_->dispatch();
    }
  }

  awaitable<void> accept() {
    for (;;) {
      Tcp::endpoint from;
      auto [error, socket] = co_await acceptor_.async_accept(from, kNeverThrow);
      if (error || strangers_.size() >= kMostStrangers) {
        if (!strangers_.empty()) strangers_.front()->close("too many are waiting");
        if (!strangers_.empty()) strangers_.pop_front();
      }
      if (error) {  // Most likely the process has no more file descriptors.
        co_await pause_for(thread.get_executor(), 0.1);
        continue;
      }
      const auto channel = Channel::open(std::move(socket), stranger_seconds());
      strangers_.push_back(channel.get());
      asio::co_spawn(thread, serve(channel, format_as(address_of(from))), asio::detached);
    }
  }

  /// The whole life of a connection.
  awaitable<void> serve(std::shared_ptr<Channel> channel, std::string from) {
    std::optional<Farewell> farewell;
    std::string reason;
    try {
      farewell = co_await converse(*channel, from);
    } catch (const Violation& violation) {
      farewell = {Farewell::Cause::refused, violation.what()};
    } catch (const std::exception& error) {
      reason = error.what();
    }
    hub_->drop(*channel, farewell ? farewell->reason : reason);
    if (farewell) {
      if (farewell->cause == Farewell::Cause::refused) report_refusal(from, farewell->reason);
      channel->close_after(stranger_seconds());
      channel->send(encode(*farewell));
      // Closing on unread bytes would reset the connection, and could lose the farewell.
      if (std::ranges::count(strangers_, channel.get()) == 0) strangers_.push_back(channel.get());
      co_await asio::co_spawn(thread, channel->skip(kMaxWorkerFields + hub_->largest_push()),
                              kNeverThrow);
    }
    strangers_.remove(channel.get());
    channel->close("it is done");
  }

  /// So that strangers cannot fill the log, they get a line a second after the first few.
  void report_refusal(const std::string& from, const std::string& reason) {
    constexpr std::int64_t kFirstFew = 20;
    if (static_cast<double>(refusals_reported_ - kFirstFew) > seconds_of(Clock::now() - started_))
      return;
    ++refusals_reported_;
    log_warning("turned away {}: {}", from, reason);
  }

  /// Returns what is left to say.
  awaitable<std::optional<Farewell>> converse(Channel& channel, const std::string& from) {
    const bool asks_for_tls = co_await channel.peek() == kTlsHandshake;
    if (asks_for_tls != (tls_ != nullptr)) {
      throw Violation("the server {} TLS and credentials", tls_ ? "needs" : "does not use");
    }
    if (tls_) co_await channel.secure(tls_);
    char first = 0;
    co_await channel.read(std::as_writable_bytes(std::span(&first, 1)));
    if (first != Header::kMagic[0]) {
      co_await show_page(channel, std::string(1, first));
      co_return std::nullopt;
    }

    const Incoming incoming = co_await channel.receive(kMaxStrangerFields, first);
    if (incoming.header.kind != Kind::hello) throw Violation("the first message is not a hello");
    incoming.expect_payload(0);
    const auto hello = decode<Hello>(incoming.fields);
    if (!credentials_.admits(hello.token)) throw Violation("the token is wrong");
    if (auto objection = hub_->objection_to(hello)) co_return objection;

    strangers_.remove(&channel);
    channel.trust(hub_->settings().timeout);
    hub_->admit(hello, channel, from);
    for (;;) {
      const Incoming message = co_await channel.receive(kMaxWorkerFields);
      if (message.header.kind == Kind::push) {
        co_await take_push(channel, message);
      } else if (!hub_->hear(channel, message)) {
        co_return std::nullopt;
      }
    }
  }

  /// A push counts only once all of it is here.
  awaitable<void> take_push(Channel& channel, const Incoming& incoming) {
    auto push = decode<Push>(incoming.fields);
    std::shared_ptr<Arrays> payload;
    if (const Layout* layout = hub_->examine(push, incoming)) {
      const Turnstile::Pass pass = co_await uploads_.enter();
      payload = pushes_.take(*layout);
      co_await channel.read_payload(*payload);
    } else {
      co_await channel.skip(incoming.header.payload_bytes);
    }
    hub_->on_push(channel, std::move(push), std::move(payload));
  }

  awaitable<void> show_page(Channel& channel, std::string text) {
    while (text.find("\r\n\r\n") == std::string::npos && text.size() < kMaxRequestBytes) {
      const std::size_t known = text.size();
      text.resize(kMaxRequestBytes);
      const std::size_t more =
          co_await channel.read_some(std::as_writable_bytes(std::span(text)).subspan(known));
      text.resize(known + more);
    }
    const auto [status, path] = examine_request(text, credentials_);
    if (status != 200) {
      co_await respond(channel, status);
    } else if (path == "/index.html") {
      co_await respond(channel, status, content_type_of(path), std::string(status_html()));
    } else if (path == "/status.json") {
      Status present = hub_->status();
      present.has_live_page = !page_.files.empty();
      co_await respond(channel, status, content_type_of(path), status_json(present, page_.curve));
    } else if (path == "/model.dw") {
      co_await send_model(channel);
    } else if (page_.files.contains(path)) {
      co_await respond(channel, status, content_type_of(path), page_.files.at(path));
    } else {
      co_await respond(channel, 404);
    }
  }

  awaitable<void> send_model(Channel& channel) {
    if (downloads_.use_count() > kMostDownloads) co_return co_await respond(channel, 503);
    constexpr double kTrainerSeconds = 600;  // It may be in the middle of a validation.
    channel.close_after(kTrainerSeconds);
    struct Order {
      std::shared_ptr<int> download;
      asio::steady_timer bell;
      std::string bytes;
    };
    const auto order = std::make_shared<Order>(
        downloads_, asio::steady_timer(thread, duration_of(kTrainerSeconds)));
    page_.fetch_model([this, waiting = std::weak_ptr(order)](std::string bytes) {
      asio::post(thread, [waiting, bytes = std::move(bytes)]() mutable {
        const std::shared_ptr<Order> present = waiting.lock();
        if (!present) return;
        present->bytes = std::move(bytes);
        present->bell.cancel();
      });
    });
    co_await order->bell.async_wait(kNeverThrow);
    const int status = order->bytes.empty() ? 503 : 200;
    co_await respond(channel, status, "application/octet-stream", std::move(order->bytes));
  }

  static awaitable<void> respond(Channel& channel, int status, std::string_view type = "text/plain",
                                 std::string body = "") {
    constexpr std::size_t kAtOnce = 64 << 10;
    body.insert(0, response_header(status, type, body.size()));
    for (std::size_t done = 0; done < body.size(); done += kAtOnce) {
      channel.close_after(kStrangerSeconds);
      co_await channel.write(
          std::as_bytes(std::span(std::string_view(body).substr(done, kAtOnce))));
    }
  }

  // Coroutines that are waiting at the end are destroyed with the thread, and use what is above it.
  Credentials credentials_;
  std::shared_ptr<TlsContext> tls_;
  Hub* hub_ = nullptr;
  Page page_;
  std::list<Channel*> strangers_;
  Turnstile uploads_;
  ArrayPool pushes_;
  std::shared_ptr<int> downloads_ = std::make_shared<int>();  // Each holds a copy.
  Clock::time_point started_ = Clock::now();
  std::int64_t refusals_reported_ = 0;

 public:
  Address bound;
  asio::thread_pool thread{1};

 private:
  Tcp::acceptor acceptor_{thread};
};

Gate::Gate(const Address& address, Credentials credentials)
    : network_(within(fmt::format("cannot listen on {}", address),
                      [&] { return std::make_unique<Network>(address, std::move(credentials)); })) {
}

Gate::~Gate() = default;

Address Gate::address() const { return network_->bound; }

void Gate::open(Hub& hub, Page page) { network_->open(hub, std::move(page)); }

void Gate::post(std::function<void()> action) { asio::post(network_->thread, std::move(action)); }

void Gate::see_off_workers() {
  std::promise<void> gone;
  asio::co_spawn(network_->thread, network_->wait_for_workers(),
                 [&](const std::exception_ptr&) { gone.set_value(); });
  gone.get_future().wait();
}

}  // namespace deepwell::server
