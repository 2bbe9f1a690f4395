#include "support/files.h"

#include "support/errors.h"

namespace deepwell {
namespace {

TEST_CASE("a file keeps its old content until the new one is committed") {
  const testing::ScratchFolder folder;
  const Path path = folder.write("result", "old");
  {
    AtomicFile abandoned(path);
    abandoned.write("half of the new");
    CHECK(read_file(path) == "old");
  }
  CHECK(read_file(path) == "old");
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 1);

  write_file(path, "new");
  CHECK(read_file(path) == "new");
}

TEST_CASE("text loses its byte-order mark, and bytes keep it") {
  const testing::ScratchFolder folder;
  const Path path = folder.write("text", "\xEF\xBB\xBFwords");
  CHECK(read_text(path) == "words");
  CHECK(read_file(path).size() == 8);
  CHECK(read_file(path, 4).size() == 4);
}

TEST_CASE("a failure to read or write names the file and the cause") {
  const testing::ScratchFolder folder;
  CHECK_FAILS(read_file(folder / "absent"), "absent: No such file");
  CHECK_FAILS(write_file(folder / "no/folder", ""), "no/folder: No such file");
}

}  // namespace
}  // namespace deepwell
