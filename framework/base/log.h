#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <functional>
#include <string_view>
#include <utility>

namespace deepwell {

enum class LogLevel : std::uint8_t { error, warning, info, debug };

using LogSink = std::function<void(LogLevel, std::string_view)>;

/// Chooses where messages go, and returns the sink it replaces. At first, warnings and errors go
/// to standard error and the rest nowhere.
LogSink set_log_sink(LogSink sink);

void log_message(LogLevel level, std::string_view message);

template <class... Args>
void log_warning(fmt::format_string<Args...> format, Args&&... args) {
  log_message(LogLevel::warning, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void log_info(fmt::format_string<Args...> format, Args&&... args) {
  log_message(LogLevel::info, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace deepwell
