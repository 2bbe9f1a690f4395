#pragma once

#include <deepwell.h>

#include <cstdint>
#include <span>
#include <string_view>

#include "deepwell/base/error.h"
#include "deepwell/base/function_ref.h"

// What every function of the C interface does with its caller's arguments and its own errors.

namespace deepwell::c {

/// Runs the action, and turns whatever it throws into this thread's last error.
deepwell_status guarded(FunctionRef<void()> action) noexcept;

template <class T>
T& required(T* pointer, std::string_view name) {
  if (pointer == nullptr) throw Error("{} is null", name);
  return *pointer;
}

/// [rows, width] of the caller's. Without rows it may be null.
template <class T>
std::span<T> required(T* pointer, std::int64_t rows, std::int64_t width, std::string_view name) {
  if (rows < 0) throw Error("there cannot be {} rows of {}", rows, name);
  if (rows == 0) return {};
  return {&required(pointer, name), static_cast<std::size_t>(rows * width)};
}

}  // namespace deepwell::c
