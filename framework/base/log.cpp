#include "deepwell/base/log.h"

#include <cstdio>
#include <mutex>

namespace deepwell::log {
namespace {

struct Channel {
  std::mutex mutex;
  Sink sink = [](Level level, std::string_view message) {
    if (level <= Level::warning) fmt::print(stderr, "deepwell: {}\n", message);
  };
};

Channel& channel() {
  static Channel instance;
  return instance;
}

}  // namespace

Sink set_sink(Sink sink) {
  const std::scoped_lock lock(channel().mutex);
  return std::exchange(channel().sink, std::move(sink));
}

void write(Level level, std::string_view message) {
  const std::scoped_lock lock(channel().mutex);
  channel().sink(level, message);
}

}  // namespace deepwell::log
