#include "deepwell/base/file_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <map>
#include <set>
#include <thread>

#include "deepwell/base/error.h"
#include "deepwell/base/host.h"
#include "deepwell/base/log.h"
#include "deepwell/base/random.h"
#include "deepwell/base/text.h"

// A lock file has four lines: the count of beats, the host, the process, and a random number. A
// beat rewrites only the first, so that one which comes too late does not undo a takeover.

namespace deepwell {
namespace {

constexpr int kBeatsPerPatience = 5;

std::string beat_line(std::uint64_t count) { return fmt::format("{:020}\n", count); }

bool write_at_start(int descriptor, std::string_view text) {
  return pwrite(descriptor, text.data(), text.size(), 0) == std::ssize(text) &&
         fdatasync(descriptor) == 0;
}

bool is_file_at(int descriptor, const Path& path) {
  struct stat opened{};
  struct stat named{};
  return fstat(descriptor, &opened) == 0 && stat(path.c_str(), &named) == 0 &&
         opened.st_ino == named.st_ino;
}

}  // namespace

FileLock::Entry::Entry(const Path& file)
    : file_(file), path_(file.parent_path() / fmt::format(".{}.lock", file.filename().string())) {}

// NOLINTNEXTLINE(bugprone-exception-escape): only if memory runs out.
FileLock::Entry::~Entry() {
  if (is_ours()) unlink(path_.c_str());
  if (descriptor_ >= 0) close(descriptor_);
}

bool FileLock::Entry::seize() {
  for (;; close(descriptor_)) {
    descriptor_ = open(path_.c_str(), O_RDWR | O_CLOEXEC | O_CREAT | O_EXCL, 0666);
    const bool is_made = descriptor_ >= 0;
    if (!is_made && errno == EEXIST)
      descriptor_ = open(path_.c_str(), O_RDWR | O_CLOEXEC | O_CREAT, 0666);
    if (descriptor_ < 0) throw_write_error(file_);
    const bool has_flock = flock(descriptor_, LOCK_EX | LOCK_NB) == 0;
    if (!has_flock && errno == EWOULDBLOCK) refuse();
    is_new_ = is_made;
    if (is_made) return true;
    if (!is_file_at(descriptor_, path_)) continue;  // Its holder has just removed it.
    const std::string present = text();
    const std::vector<std::string_view> lines = split(present, '\n');
    return has_flock && (lines.size() < 2 || lines[1] == host_name());
  }
}

/// NFS asks its server again only when a file is opened.
std::string FileLock::Entry::text() const {
  std::string text(1024, '\0');
  std::ifstream file(path_, std::ios::binary);
  text.resize(file.read(text.data(), std::ssize(text)).gcount());
  return text;
}

void FileLock::Entry::refuse() const {
  const std::string present = text();
  const std::vector<std::string_view> lines = split(present, '\n');
  throw Error("another run{} is writing {}; stop it, or use another folder",
              lines.size() > 2 ? fmt::format(", process {} on {},", lines[2], lines[1]) : "",
              file_.string());
}

void FileLock::Entry::sign(const std::string& holder) {
  const std::string text = beat_line(0) + holder;
  if (!write_at_start(descriptor_, text) || ftruncate(descriptor_, std::ssize(text)) != 0)
    throw_write_error(file_);
  holder_ = holder;
}

void FileLock::Entry::beat(std::uint64_t count) const {
  write_at_start(descriptor_, beat_line(count));  // If none arrives, confirm() is the safeguard.
}

bool FileLock::Entry::is_ours() const {
  return holder_.empty() ? is_new_ : text().ends_with(holder_);
}

void FileLock::Entry::confirm() const {
  if (is_ours()) return;
  throw Error("another run has taken over {}, or {} was removed", file_.string(), path_.string());
}

FileLock::FileLock(const std::vector<Path>& files, Duration patience) {
  const Duration beat = patience / kBeatsPerPatience;
  std::set<Path> seen;
  std::map<const Entry*, std::string> doubtful;  // And what each said at first.
  for (const Path& file : files) {
    if (is_device(file)) continue;
    std::error_code reported_by_seize;
    std::filesystem::create_directories(folder_of(file), reported_by_seize);
    const Path folder = std::filesystem::canonical(folder_of(file), reported_by_seize);
    if (!folder.empty() && !seen.insert(folder / file.filename()).second) continue;
    Entry& entry = entries_.emplace_back(file);
    if (!entry.seize()) doubtful[&entry] = entry.text();
  }

  if (!doubtful.empty()) log_info("another run has left its lock here; seeing whether it is alive");
  for (int look = 0; !doubtful.empty() && look < kBeatsPerPatience; ++look) {
    std::this_thread::sleep_for(beat);
    for (const auto& [entry, first] : doubtful) {
      if (entry->text() != first) entry->refuse();
    }
  }
  const std::string holder = fmt::format("{}\n{}\n{}\n", host_name(), getpid(), fresh_seed());
  for (Entry& entry : entries_) entry.sign(holder);
  if (!doubtful.empty()) std::this_thread::sleep_for(beat);  // Another may be taking over too.
  confirm();

  heart_ = std::async(std::launch::async, [this, beat, end = end_.get_future()] {
    for (std::uint64_t count = 1; end.wait_for(beat) == std::future_status::timeout; ++count) {
      for (const Entry& entry : entries_) entry.beat(count);
    }
  });
}

// NOLINTNEXTLINE(bugprone-exception-escape): the promise is kept only here.
FileLock::~FileLock() { end_.set_value(); }

void FileLock::confirm() const {
  for (const Entry& entry : entries_) entry.confirm();
}

}  // namespace deepwell
