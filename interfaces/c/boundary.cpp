#include "boundary.h"

#include <array>
#include <cstdio>

#include "deepwell/base/threads.h"

namespace deepwell::c {
namespace {

/// Of a fixed size, so that a lack of memory can be reported too.
thread_local std::array<char, 4096> last_error{};

}  // namespace

deepwell_status guarded(FunctionRef<void()> action) noexcept {
  try {
    action();
    return DEEPWELL_OK;
  } catch (const std::exception& error) {
    std::snprintf(last_error.data(), last_error.size(), "%s", error.what());
  } catch (...) {
    std::snprintf(last_error.data(), last_error.size(), "an unknown exception was thrown");
  }
  return DEEPWELL_FAILED;
}

}  // namespace deepwell::c

const char* deepwell_last_error() { return deepwell::c::last_error.data(); }

const char* deepwell_version() { return DEEPWELL_VERSION; }

deepwell_status deepwell_set_threads(int32_t count) {
  return deepwell::c::guarded([&] { deepwell::set_thread_count(count); });
}
