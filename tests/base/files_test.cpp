#include "support/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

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

TEST_CASE("a pipe is written to, and not replaced") {
  const testing::ScratchFolder folder;
  const Path pipe = folder / "pipe";
  REQUIRE(mkfifo(pipe.c_str(), 0600) == 0);
  const int reader = open(pipe.c_str(), O_RDONLY | O_NONBLOCK);
  write_file(pipe, "text");
  std::string text(4, ' ');
  CHECK(read(reader, text.data(), text.size()) == 4);
  close(reader);
  CHECK(text == "text");
  CHECK(std::filesystem::is_fifo(pipe));
}

TEST_CASE("only the temporary files of one name count as its leftovers") {
  const testing::ScratchFolder folder;
  const auto is_removed = [&](const char* name) {
    const Path file = folder.write(name, "");
    remove_leftovers(folder / "model.ckpt.dw");
    return !exists(file);
  };
  for (const char* name : {"model.ckpt.dw.1f.partial", "model.ckpt-20.dw.1f.partial"})
    CHECK(is_removed(name));
  for (const char* name : {"model.ckpt-20.dw", "model.ckpt-b.dw.1f.partial", "model.dw.1f.partial"})
    CHECK_FALSE(is_removed(name));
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
