#include "deepwell/cli/console.h"

#include <fmt/chrono.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <iostream>
#include <utility>

#include "deepwell/base/error.h"

namespace deepwell::cli {
namespace {

constexpr std::string_view kEraseLine = "\r\033[K";

std::string timestamp() {
  using namespace std::chrono;
  const auto now = system_clock::now();
  const std::time_t whole = system_clock::to_time_t(now);
  std::tm local{};
  localtime_r(&whole, &local);
  return fmt::format("{:%F %T},{:03}", local,
                     duration_cast<milliseconds>(now.time_since_epoch()).count() % 1000);
}

/// Names from users' files stay text: their control characters do not reach the terminal.
std::string printable(std::string_view message) {
  std::string text(message);
  std::ranges::replace_if(text, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; }, '?');
  return text;
}

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

Console::Console(Settings settings)
    : settings_(std::move(settings)),
      has_bar_(isatty(STDERR_FILENO) == 1 && settings_.level >= LogLevel::info) {
  if (!settings_.path.empty()) {
    file_.open(settings_.path, std::ios::app);
    if (!file_) throw Error("cannot write the log file {}", settings_.path);
  }
  previous_sink_ = set_log_sink([this](LogLevel level, std::string_view message) {
    write(level, message, /*on_screen=*/true);
  });
}

Console::~Console() {
  end_progress();
  set_log_sink(std::move(previous_sink_));
}

void Console::write(LogLevel level, std::string_view message, bool on_screen) {
  constexpr std::array kNames{"ERROR", "WARNING", "INFO", "DEBUG"};
  if (level > settings_.level) return;
  const std::string line =
      fmt::format("[{}] DEEPWELL {:<7} {}{}\n", timestamp(),
                  kNames.at(static_cast<std::size_t>(level)), settings_.prefix, printable(message));
  const std::scoped_lock lock(mutex_);
  if (file_.is_open()) file_ << line << std::flush;
  if (on_screen) std::cerr << (bar_.empty() ? line : std::string(kEraseLine) + line + bar_);
}

void Console::check_written() {
  const std::scoped_lock lock(mutex_);
  if (!std::cout.flush() || std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
    throw Error("standard output is cut short: it could not be written");
  if (!std::cerr) throw Error("standard error is cut short: it could not be written");
  if (!file_) throw Error("the log file {} is cut short: it could not be written", settings_.path);
}

bool Console::wants_progress() const {
  return has_bar_ &&
         std::chrono::steady_clock::now() - last_drawn_ > std::chrono::milliseconds(100);
}

void Console::show_progress(double share, const std::string& text) {
  // A line that wraps could not be erased, so the bar shrinks, and then the text is cut.
  const std::size_t width = terminal_width() - 1;
  const std::string shown = text.substr(0, width);
  const std::size_t cells = std::min<std::size_t>(40, width - std::min(width, shown.size() + 1));
  const auto filled =
      static_cast<std::size_t>(std::clamp(share, 0.0, 1.0) * static_cast<double>(cells));
  const std::scoped_lock lock(mutex_);
  bar_.clear();
  for (std::size_t cell = 0; cell < cells; ++cell) bar_ += cell < filled ? "█" : "░";
  bar_ += (cells > 0 ? " " : "") + shown;
  std::cerr << std::string(kEraseLine) + bar_;
  last_drawn_ = std::chrono::steady_clock::now();
}

void Console::end_progress() {
  const std::scoped_lock lock(mutex_);
  if (!bar_.empty()) std::cerr << kEraseLine;
  bar_.clear();
}

std::string clock_time(double seconds) {
  const std::int64_t whole = std::llround(seconds);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace deepwell::cli
