#include "deepwell/base/file_lock.h"

#include <fmt/format.h>

#include <atomic>
#include <optional>
#include <thread>

#include "deepwell/base/host.h"
#include "support/errors.h"
#include "support/files.h"

namespace deepwell {
namespace {

using namespace std::chrono_literals;

struct LockedFolder : testing::ScratchFolder {
  /// What a process leaves that flock does not know of.
  void sign_as(std::string_view host, int beats = 0) const {
    write(".a.lock", fmt::format("{:020}\n{}\n77\n5\n", beats, host));
  }

  std::vector<Path> files{*this / "a"};
};

TEST_CASE_METHOD(LockedFolder, "a file has one holder, under any spelling, and no trace stays") {
  {
    const FileLock lock({*this / "a", *this / "./a", "/dev/null"});
    CHECK_FAILS(FileLock({*this / "b", *this / "./a"}), "on " + host_name() + ", is writing");
    CHECK_NOTHROW(FileLock({*this / "b"}));
    CHECK_NOTHROW(lock.confirm());
  }
  CHECK(std::filesystem::is_empty(path()));
}

TEST_CASE_METHOD(LockedFolder, "the lock of a process that died on this host is free at once") {
  sign_as(host_name());
  CHECK_NOTHROW(FileLock(files, 24h));
}

TEST_CASE_METHOD(LockedFolder, "a holder that flock does not see keeps its lock while it beats") {
  std::atomic<bool> is_alive = true;
  sign_as("elsewhere");
  std::thread holder([&] {
    for (int beats = 1; is_alive; std::this_thread::sleep_for(5ms)) sign_as("elsewhere", beats++);
  });
  CHECK_FAILS(FileLock(files, 2s), "process 77 on elsewhere");
  is_alive = false;
  holder.join();
  CHECK_NOTHROW(FileLock(files, 50ms));
}

TEST_CASE_METHOD(LockedFolder, "a holder beats, and finds out when its lock has been taken") {
  std::optional<FileLock> lock(std::in_place, files, 50ms);
  const std::string first = read_file(*this / ".a.lock");
  for (int look = 0; look < 6000 && read_file(*this / ".a.lock") == first; ++look)
    std::this_thread::sleep_for(10ms);
  CHECK(read_file(*this / ".a.lock") != first);
  CHECK_NOTHROW(lock->confirm());

  sign_as("elsewhere");
  CHECK_FAILS(lock->confirm(), "another run has taken over");
  lock.reset();
  CHECK(std::filesystem::exists(*this / ".a.lock"));
}

}  // namespace
}  // namespace deepwell
