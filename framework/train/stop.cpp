#include "deepwell/train/stop.h"

#include <atomic>

namespace deepwell {
namespace {

static_assert(std::atomic<bool>::is_always_lock_free, "a signal handler cannot take a lock");
std::atomic<bool> stop_flag = false;

}  // namespace

void request_stop() noexcept { stop_flag = true; }
bool stop_requested() noexcept { return stop_flag; }
void withdraw_stop() noexcept { stop_flag = false; }

}  // namespace deepwell
