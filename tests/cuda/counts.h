#pragma once

#include <dlfcn.h>

#include <catch2/catch_test_macros.hpp>

#include "deepwell/base/function_ref.h"

namespace deepwell::testing {

/// How often the emulated driver is asked for something (emulator/driver.cpp) during `action`.
inline long count_during(const char* event, FunctionRef<void()> action) {
  void* emulator = dlopen("libcuda.so.1", RTLD_NOW);
  REQUIRE(emulator != nullptr);
  const auto count = reinterpret_cast<long (*)(const char*)>(dlsym(emulator, "emulated_count"));
  REQUIRE(count != nullptr);
  const long before = count(event);
  action();
  return count(event) - before;
}

}  // namespace deepwell::testing
