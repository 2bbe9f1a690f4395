#pragma once

#include <chrono>
#include <deque>
#include <future>
#include <vector>

#include "deepwell/base/files.h"

namespace deepwell {

/// The sole right to write some files. Beside each NAME lies `.NAME.lock` for as long as it is
/// held.
///
/// On one host, flock decides. It cannot be trusted further: cluster file systems often lack it, or
/// keep it to each node. So the holder also names itself in the lock file and keeps changing a
/// number there, and a lock that flock says nothing about is taken over once that number stands
/// still.
class FileLock {
 public:
  using Duration = std::chrono::milliseconds;

  /// Makes their folders. Throws if another process holds one of them, or if it cannot be written.
  /// `patience` is how long a holder on another host may be silent.
  explicit FileLock(const std::vector<Path>& files, Duration patience = std::chrono::seconds(10));
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

  /// Throws if it has been taken over, as while this process was suspended. Call it before writing.
  void confirm() const;

 private:
  /// One lock file.
  class Entry {
   public:
    explicit Entry(const Path& file);
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry();

    /// Whether flock has shown that no process is alive that holds it. Throws if one is.
    bool seize();
    /// As the file is now, or empty.
    std::string text() const;
    [[noreturn]] void refuse() const;
    void sign(const std::string& holder);
    void beat(std::uint64_t count) const;
    void confirm() const;

   private:
    bool is_ours() const;

    Path file_, path_;
    int descriptor_ = -1;
    bool is_new_ = false;
    std::string holder_;  // Once signed.
  };

  std::deque<Entry> entries_;
  std::promise<void> end_;
  std::future<void> heart_;  // Last, since its thread uses the rest.
};

}  // namespace deepwell
