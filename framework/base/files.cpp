#include "deepwell/base/files.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>
#include <utility>

#include "deepwell/base/error.h"

namespace deepwell {
namespace {

std::string last_system_error() { return std::generic_category().message(errno); }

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

AtomicFile::AtomicFile(Path path)
    : path_(std::move(path)),
      temporary_(fmt::format("{}.{}.partial", path_.string(), getpid())),
      file_(std::fopen(temporary_.c_str(), "wb")) {
  if (file_ == nullptr) fail();
}

AtomicFile::~AtomicFile() {
  if (file_ != nullptr) static_cast<void>(std::fclose(file_));
  std::error_code absent_after_commit;
  std::filesystem::remove(temporary_, absent_after_commit);
}

void AtomicFile::write(std::string_view bytes) {
  if (!bytes.empty() && std::fwrite(bytes.data(), bytes.size(), 1, file_) != 1) fail();
}

void AtomicFile::commit() {
  if (std::fflush(file_) != 0 || fsync(fileno(file_)) != 0) fail();
  if (std::fclose(std::exchange(file_, nullptr)) != 0) fail();
  if (std::rename(temporary_.c_str(), path_.c_str()) != 0) fail();
}

void AtomicFile::fail() const {
  throw Error("cannot write {}: {}", path_.string(), last_system_error());
}

void write_file(const Path& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

}  // namespace deepwell
