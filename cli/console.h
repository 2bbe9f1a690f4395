#pragma once

#include <chrono>
#include <fstream>
#include <mutex>
#include <string>

#include "deepwell/base/log.h"

namespace deepwell::cli {

/// Takes the log while it exists, and writes it to standard error and to a file if one is named.
/// On a terminal it also keeps a progress bar below the log.
class Console {
 public:
  struct Settings {
    LogLevel level = LogLevel::info;
    std::string path;
    /// Put before each message, to tell MPI ranks apart.
    std::string prefix;
  };

  explicit Console(Settings settings);
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console();

  bool has_bar() const { return has_bar_; }
  /// Whether enough time has passed for show_progress to be worth calling.
  bool wants_progress() const;
  void show_progress(double share, const std::string& text);
  void end_progress();

  /// A line that the bar makes redundant: where there is one, it goes to the log file alone.
  void routine(std::string_view message) { write(LogLevel::info, message, !has_bar_); }

  /// Throws if any of the log or of standard output has been lost, as on a full disk.
  void check_written();

 private:
  void write(LogLevel level, std::string_view message, bool on_screen);

  Settings settings_;
  std::mutex mutex_;  // A server logs from several threads.
  std::ofstream file_;
  bool has_bar_;
  std::string bar_;
  std::chrono::steady_clock::time_point last_drawn_;
  LogSink previous_sink_;
};

/// "2:05:09"
std::string clock_time(double seconds);

}  // namespace deepwell::cli
