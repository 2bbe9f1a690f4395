#pragma once

#include <cstdio>
#include <filesystem>
#include <string>
#include <string_view>

namespace deepwell {

using Path = std::filesystem::path;

/// The bytes of a file, or only its first `limit`.
std::string read_file(const Path& path, std::size_t limit = std::string::npos);

/// The text of a file, without the UTF-8 byte-order mark that Windows editors add.
std::string read_text(const Path& path);

/// A file that appears whole or not at all: it is written under a temporary name, and takes the
/// place of `path` at commit().
class AtomicFile {
 public:
  explicit AtomicFile(Path path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  void commit();

 private:
  [[noreturn]] void fail() const;

  Path path_, temporary_;
  std::FILE* file_;
};

/// Replaces the file atomically.
void write_file(const Path& path, std::string_view bytes);

}  // namespace deepwell
