#pragma once

#include <string_view>

#include "deepwell/base/files.h"

namespace deepwell::testing {

/// A path below the folder that DEEPWELL_SHARED names. Skips the test if that is not set.
Path shared_path(std::string_view relative);

/// A path below the root of the repository.
Path source_path(std::string_view relative);

/// An empty folder that is removed with the object.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const Path& path() const { return path_; }
  Path operator/(const Path& relative) const { return path_ / relative; }

  /// Writes a file, and the folders above it. Returns its path.
  Path write(const Path& relative, std::string_view bytes) const;

 private:
  Path path_;
};

}  // namespace deepwell::testing
