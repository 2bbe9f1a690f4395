#include "deepwell/base/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>
#include <tuple>
#include <utility>

#include "deepwell/base/error.h"
#include "deepwell/base/random.h"
#include "deepwell/base/text.h"

namespace deepwell {
namespace {

constexpr std::string_view kPartial = ".partial";

std::string last_system_error() { return std::generic_category().message(errno); }

/// Devices and pipes have nothing to sync, and say so.
bool reaches_disk(int descriptor) { return fsync(descriptor) == 0 || errno == EINVAL; }

/// So that a power cut cannot undo a rename, and yet keep the removal of an older file that follows
/// it. Not every file system can.
void sync_folder(const Path& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

}  // namespace

std::string read_file(const Path& path, std::size_t limit) {
  std::error_code status;
  const std::size_t size = std::filesystem::file_size(path, status);
  if (status) throw Error("cannot read {}: {}", path.string(), status.message());
  std::string bytes(std::min(size, limit), '\0');
  if (!std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes))) {
    throw Error("cannot read {}: {}", path.string(), last_system_error());
  }
  return bytes;
}

std::string read_text(const Path& path) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::string text = read_file(path);
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  return text;
}

Path folder_of(const Path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

bool is_device(const Path& path) {
  std::error_code is_absent;
  return std::filesystem::is_other(path, is_absent) || path.parent_path() == "/dev" ||
         path.parent_path() == "/dev/fd";  // /dev/stdout may lead to a regular file.
}

void throw_write_error(const Path& path) {
  throw Error("cannot write {}: {}", path.string(), last_system_error());
}

// The name is random: processes in containers, or on several hosts, may have the same number.
AtomicFile::AtomicFile(Path path)
    : path_(std::move(path)),
      temporary_(is_device(path_)
                     ? ""
                     : fmt::format("{}.{:08x}{}", path_.string(),
                                   static_cast<std::uint32_t>(fresh_seed()), kPartial)),
      file_(std::fopen((temporary_.empty() ? path_ : temporary_).c_str(), "wb")) {
  if (file_ == nullptr) throw_write_error(path_);
}

AtomicFile::~AtomicFile() {
  if (file_ != nullptr) static_cast<void>(std::fclose(file_));
  std::error_code absent_after_commit;
  std::filesystem::remove(temporary_, absent_after_commit);
}

void AtomicFile::write(std::string_view bytes) {
  if (!bytes.empty() && std::fwrite(bytes.data(), bytes.size(), 1, file_) != 1)
    throw_write_error(path_);
}

void AtomicFile::commit() {
  if (std::fflush(file_) != 0 || !reaches_disk(fileno(file_)) ||
      std::fclose(std::exchange(file_, nullptr)) != 0) {
    throw_write_error(path_);
  }
  if (temporary_.empty()) return;
  if (std::rename(temporary_.c_str(), path_.c_str()) != 0) throw_write_error(path_);
  sync_folder(folder_of(path_));
}

void write_file(const Path& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

void remove_leftovers(const Path& path) {
  const std::string numbered = path.stem().string() + "-";
  std::error_code of_no_consequence;
  for (const Path& file : std::filesystem::directory_iterator(folder_of(path), of_no_consequence)) {
    const Path target = file.stem().stem();
    if (file.extension() != kPartial || target.extension() != path.extension()) continue;
    const std::string stem = target.stem().string();
    if (target == path.filename() ||
        (stem.starts_with(numbered) && to_number<std::uint64_t>(stem.substr(numbered.size())))) {
      std::filesystem::remove(file, of_no_consequence);
    }
  }
}

GrowingFile::GrowingFile(Path path)
    : path_(std::move(path)),
      descriptor_(open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) throw_write_error(path_);
}

GrowingFile::~GrowingFile() { close(descriptor_); }

void GrowingFile::append(std::string_view record) {
  const off_t size = lseek(descriptor_, 0, SEEK_END);
  while (!record.empty()) {
    const ssize_t written = write(descriptor_, record.data(), record.size());
    if (written >= 0) {
      record.remove_prefix(written);
    } else if (const int cause = errno; cause != EINTR) {
      std::ignore = ftruncate(descriptor_, size);
      errno = cause;
      throw_write_error(path_);
    }
  }
}

void GrowingFile::sync() const {
  if (!reaches_disk(descriptor_)) throw_write_error(path_);
}

}  // namespace deepwell
