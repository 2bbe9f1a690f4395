#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <functional>
#include <string_view>
#include <utility>

namespace deepwell::log {

enum class Level : std::uint8_t { error, warning, info, debug };

using Sink = std::function<void(Level, std::string_view)>;

/// Chooses where messages go, and returns the sink it replaces. At first, warnings and errors go
/// to standard error and the rest nowhere.
Sink set_sink(Sink sink);

void write(Level level, std::string_view message);

template <class... Args>
void warning(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::warning, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::info, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace deepwell::log
