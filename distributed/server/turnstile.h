#pragma once

#include <boost/asio/as_tuple.hpp>
#include <deque>

#include "deepwell/server/channel.h"

namespace deepwell::server {

inline constexpr auto kNeverThrow = asio::as_tuple(asio::use_awaitable);

/// Lets a few coroutines through at a time, in the order in which they came.
class Turnstile {
 public:
  /// Gives its place to the next when it is destroyed.
  using Pass = std::unique_ptr<Turnstile, void (*)(Turnstile*)>;

  explicit Turnstile(std::int64_t places = 0) : free_(places) {}

  awaitable<Pass> enter() {
    if (--free_ < 0) {
      const auto bell = std::make_shared<asio::steady_timer>(co_await asio::this_coro::executor,
                                                             Clock::time_point::max());
      waiting_.push_back(bell);
      co_await bell->async_wait(kNeverThrow);
    }
    co_return Pass(this, [](Turnstile* turnstile) { turnstile->leave(); });
  }

 private:
  void leave() {
    if (++free_ > 0) return;
    if (const auto bell = waiting_.front().lock()) bell->cancel();
    waiting_.pop_front();
  }

  std::int64_t free_;  // Below 0, minus the number that wait.
  std::deque<std::weak_ptr<asio::steady_timer>> waiting_;
};

}  // namespace deepwell::server
