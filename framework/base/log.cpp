#include "deepwell/base/log.h"

#include <cstdio>
#include <mutex>

namespace deepwell {
namespace {

struct Channel {
  std::mutex mutex;
  LogSink sink = [](LogLevel level, std::string_view message) {
    if (level <= LogLevel::warning) fmt::print(stderr, "deepwell: {}\n", message);
  };
};

Channel& channel() {
  static Channel instance;
  return instance;
}

}  // namespace

LogSink set_log_sink(LogSink sink) {
  const std::scoped_lock lock(channel().mutex);
  return std::exchange(channel().sink, std::move(sink));
}

void log_message(LogLevel level, std::string_view message) {
  const std::scoped_lock lock(channel().mutex);
  channel().sink(level, message);
}

}  // namespace deepwell
