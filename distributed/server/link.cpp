#include "deepwell/server/link.h"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_future.hpp>

#include "deepwell/server/channel.h"
#include "deepwell/train/stop.h"

namespace deepwell::server {
namespace {

constexpr double kGreetingSeconds = 30;

class SocketLink final : public Link {
 public:
  SocketLink() = default;
  SocketLink(const SocketLink&) = delete;
  SocketLink& operator=(const SocketLink&) = delete;
  ~SocketLink() override {
    thread_.stop();
    thread_.join();
  }

  void connect(const Address& address, const Credentials& credentials) {
    boost::system::error_code error;
    auto endpoints = Tcp::resolver(thread_).resolve(address.host, std::to_string(address.port),
                                                    Tcp::resolver::numeric_service, error);
    if (error) throw Disconnected("{}", error.message());
    wait_for(open(std::move(endpoints), make_tls_context(credentials)));
  }

  void trust(double timeout) override {
    asio::post(thread_, [this, timeout] { channel_->trust(timeout); });
  }
  void send(Message message) override {
    asio::post(thread_, [this, message = std::move(message)]() mutable {
      channel_->send(std::move(message));
    });
  }
  Incoming receive() override { return wait_for(channel_->receive(kMaxServerFields)); }
  void read_payload(std::span<const Array> arrays) override {
    wait_for(channel_->read_payload(arrays));
  }

 private:
  template <class Result>
  Result wait_for(awaitable<Result> work) {
    std::future<Result> result = asio::co_spawn(thread_, std::move(work), asio::use_future);
    while (result.wait_for(kBetweenStopChecks) == std::future_status::timeout) {
      if (stop_requested())
        asio::post(thread_, [this] { channel_->close("this worker was asked to stop"); });
    }
    return result.get();
  }

  awaitable<void> open(Tcp::resolver::results_type endpoints, std::shared_ptr<TlsContext> tls) {
    channel_ = Channel::open(Tcp::socket(thread_), kGreetingSeconds);
    co_await channel_->connect(std::move(endpoints));
    if (tls) co_await channel_->secure(std::move(tls));
  }

  asio::thread_pool thread_{1};
  std::shared_ptr<Channel> channel_;
};

}  // namespace

std::unique_ptr<Link> connect(const Address& address, const Credentials& credentials) {
  auto link = std::make_unique<SocketLink>();
  link->connect(address, credentials);
  return link;
}

}  // namespace deepwell::server
