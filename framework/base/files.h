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

/// The folder that a file lies in, which is "." for a bare name.
Path folder_of(const Path& path);

/// Whether the path names something like /dev/null or a pipe, which must never be replaced.
bool is_device(const Path& path);

/// With the cause that errno gives.
[[noreturn]] void throw_write_error(const Path& path);

/// A file that appears whole or not at all: it is written under a temporary name, and takes the
/// place of `path` at commit(). A device or a pipe is written directly.
class AtomicFile {
 public:
  explicit AtomicFile(Path path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  void commit();

 private:
  Path path_, temporary_;
  std::FILE* file_;
};

/// Replaces the file atomically.
void write_file(const Path& path, std::string_view bytes);

/// Removes the temporary files of killed processes that were writing NAME.SUFFIX or
/// NAME-NUMBER.SUFFIX, for the path NAME.SUFFIX. The caller must be their only writer.
void remove_leftovers(const Path& path);

/// A file that others may read while records are added to it.
class GrowingFile {
 public:
  /// Keeps what it holds.
  explicit GrowingFile(Path path);
  GrowingFile(const GrowingFile&) = delete;
  GrowingFile& operator=(const GrowingFile&) = delete;
  ~GrowingFile();

  /// If the disk is full, it throws and leaves no part of the record.
  void append(std::string_view record);
  /// Returns when all is on the disk. A network file system may report only now that it is full.
  void sync() const;

 private:
  Path path_;
  int descriptor_;
};

}  // namespace deepwell
