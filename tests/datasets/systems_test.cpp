#include "deepwell/datasets/systems.h"

#include "datasets/samples.h"
#include "deepwell/base/log.h"
#include "deepwell/datasets/lines.h"
#include "support/files.h"

namespace deepwell::testing {
namespace {

struct Tree {
  void write_system(const Path& name) const {
    folder.write(name / "type.raw", "0");
    folder.write(name / "coord.raw", "0 0 0");
    folder.write(name / "nopbc", "");
  }

  /// The names of the systems, from the top of the tree.
  Names find(const std::string& location) const {
    Names names;
    for (const System& system : read_systems(folder / location, labels())) {
      names.push_back(system.name.substr(folder.path().string().size() + 1));
    }
    return names;
  }

  ScratchFolder folder;
};

constexpr std::string_view kHelium = "1\n\nHe 0 0 0\n";

TEST_CASE_METHOD(Tree, "systems are found at any depth and sorted by path") {
  for (const char* name : {"data/b", "data/a/deep/er", "data/b/inner", "data/café #2"}) {
    write_system(name);
  }
  CHECK(find("data/") == Names{"data/a/deep/er", "data/b", "data/b/inner", "data/café #2"});
  CHECK(find("data/café #2//") == Names{"data/café #2"});
}

TEST_CASE_METHOD(Tree, "links are followed, and each system is read once") {
  write_system("elsewhere");
  write_system("data/own");
  std::filesystem::create_directory_symlink("../elsewhere", folder / "data/first");
  std::filesystem::create_directory_symlink("../elsewhere", folder / "data/second");
  std::filesystem::create_directory_symlink("..", folder / "data/own/loop");
  CHECK(find("data") == Names{"data/first", "data/own"});
}

TEST_CASE_METHOD(Tree, "a folder's XYZ files are read only if it has no DeePMD system") {
  folder.write("data/b.xyz", kHelium);
  folder.write("data/a/c.EXTXYZ", kHelium);
  folder.write("data/._b.xyz", "left by an archiver");
  folder.write("data/notes.txt", "not data");
  CHECK(find("data") == Names{"data/a/c.EXTXYZ", "data/b.xyz"});
  write_system("data/converted");
  CHECK(find("data") == Names{"data/converted"});
}

TEST_CASE_METHOD(Tree, "an XYZ file may have any name and a byte-order mark") {
  folder.write("frames.dat", fmt::format("\xEF\xBB\xBF{}", kHelium));
  CHECK(find("frames.dat") == Names{"frames.dat"});
}

TEST_CASE_METHOD(Tree, "a location without data is an error") {
  CHECK_THROWS_WITH(find("absent"), ContainsSubstring("absent: there is no such file"));
  folder.write("data/notes.txt", "not data");
  CHECK_THROWS_WITH(find("data"), ContainsSubstring("data: there is no system"));
  folder.write("data/type.raw", "0");
  CHECK_THROWS_WITH(find("data"), ContainsSubstring("neither set.* nor coord.raw"));
}

TEST_CASE_METHOD(Tree, "a file that is not XYZ text is refused at its start, with the reason") {
  folder.write("wide.xyz", {"\xFF\xFE\x31\0\n\0", 6});
  CHECK_THROWS_WITH(find("wide.xyz"), ContainsSubstring("UTF-16"));
  folder.write("frames.xyz.gz", "\x1F\x8B\x08");
  CHECK_THROWS_WITH(find("frames.xyz.gz"), ContainsSubstring("compressed"));
  std::filesystem::resize_file(folder.write("huge.xyz", "1\n"),
                               100'000'000'000);  // It takes no space.
  CHECK_THROWS_WITH(find("huge.xyz"), ContainsSubstring("line 2: a line is longer than 16 MB"));
}

TEST_CASE_METHOD(Tree, "a file gives the lines of its text, wherever its blocks end") {
  // With an odd period, some block ends at each place of it.
  std::string text;
  for (int round = 0; round < 70'000; ++round) text += "a\r\n\r\nbc\rd\n\n";
  text += std::string(200'000, 'e');
  datasets::Lines expected(text);
  datasets::Lines found = datasets::Lines::of_file(folder.write("lines.txt", text));
  std::int64_t same = 0;
  while (const auto line = expected.next()) same += found.next() == line ? 1 : 0;
  CHECK(same == 5 * 70'000 + 1);
  CHECK_FALSE(found.next());
}

TEST_CASE_METHOD(Tree, "a system that has lost its type.raw is not left out in silence") {
  write_system("data/a");
  write_system("data/b");
  std::filesystem::remove(folder / "data/b/type.raw");
  std::string warnings;
  const LogSink previous = set_log_sink([&](LogLevel, std::string_view text) { warnings += text; });
  CHECK(find("data") == Names{"data/a"});
  set_log_sink(previous);
  CHECK_THAT(warnings, ContainsSubstring("data/b is left out"));
}

TEST_CASE_METHOD(Tree, "folders may nest 64 deep") {
  Path deepest = "data";
  for (int depth = 0; depth < 64; ++depth) deepest /= "d";
  write_system(deepest);
  CHECK(find("data") == Names{deepest});
  write_system(deepest / "d");
  CHECK_THROWS_WITH(find("data"), ContainsSubstring("folders nest more than 64 deep"));
}

System system_of(const Names& type_map, const Types& types) {
  return {.type_map = type_map, .frames = {{.types = types, .origin = "data, frame 0"}}};
}

TEST_CASE("the joint type map lists elements as they first appear") {
  const std::vector systems{system_of({"O", "H"}, {}), system_of({}, {}),
                            system_of({"C", "O"}, {})};
  CHECK(joint_type_map(systems) == Names{"O", "H", "C"});
}

TEST_CASE("types map by name, and an element that no atom has need not be known") {
  System system = system_of({"H", "Zr", "O"}, {0, 2, 0});
  apply_type_map(system, {"O", "H"});
  CHECK(system.frames[0].types == Types{1, 0, 1});
  CHECK(system.type_map == Names{"O", "H"});
  CHECK_THROWS_WITH(apply_type_map(system, {"O"}),
                    "data, frame 0: element \"H\" is not in the type map [O]");
}

TEST_CASE("types without names keep their numbers, which must fit") {
  System system = system_of({}, {1, 0});
  CHECK_THROWS_WITH(apply_type_map(system, {"O"}), ContainsSubstring("type 1 is not in"));
  apply_type_map(system, {"O", "H"});
  CHECK(system.frames[0].types == Types{1, 0});
}

}  // namespace
}  // namespace deepwell::testing
