#include "support/files.h"

#include <catch2/catch_test_macros.hpp>
#include <cstdlib>
#include <string>

#include "deepwell/base/error.h"

namespace deepwell::testing {

Path shared_path(std::string_view relative) {
  const char* root = std::getenv("DEEPWELL_SHARED");
  if (root == nullptr || *root == '\0') SKIP("DEEPWELL_SHARED is not set");
  return std::filesystem::absolute(root) / relative;
}

Path source_path(std::string_view relative) {
  const char* moved = std::getenv("DEEPWELL_SOURCE");  // For tests that run on another machine.
  return Path(moved != nullptr ? moved : DEEPWELL_SOURCE_DIR) / relative;
}

ScratchFolder::ScratchFolder() {
  std::string name = std::filesystem::temp_directory_path() / "deepwell-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw Error("cannot create {}", name);
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

Path ScratchFolder::write(const Path& relative, std::string_view bytes) const {
  const Path file = path_ / relative;
  std::filesystem::create_directories(file.parent_path());
  write_file(file, bytes);
  return file;
}

}  // namespace deepwell::testing
