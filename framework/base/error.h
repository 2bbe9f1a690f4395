#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string_view>
#include <utility>

namespace deepwell {

/// Every failure that Deepwell reports. The message is written for the user.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

/// Runs `action`, and puts `place` (a file, a frame) before the message of whatever it throws.
template <class Action>
decltype(auto) within(std::string_view place, const Action& action) {
  try {
    return action();
  } catch (const std::exception& error) {
    throw Error("{}: {}", place, error.what());
  }
}

}  // namespace deepwell
