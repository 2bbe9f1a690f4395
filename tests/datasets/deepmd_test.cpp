#include <cmath>

#include "datasets/samples.h"
#include "deepwell/datasets/systems.h"
#include "support/files.h"

namespace deepwell::testing {
namespace {

/// A deepmd/npy system with two frames of an O and an H.
struct Hydroxyl {
  Hydroxyl() {
    folder.write("type.raw", "0\n1\n");
    folder.write("type_map.raw", "O\nH\n");
    write_set("set.000");
  }

  void write_set(const Path& set) const {
    folder.write(set / "coord.npy", npy("2, 6", counting));
    folder.write(set / "box.npy",
                 npy("2, 9", {4, 0, 0, 1, 5, 0, 0, 0, 6, 7, 0, 0, 2, 8, 0, 0, 0, 9}));
    folder.write(set / "energy.npy", npy("2,", {-1, -2}));
  }

  std::vector<Frame> read(const std::vector<Field>& fields = labels()) const {
    return read_systems(folder.path(), fields).at(0).frames;
  }

  ScratchFolder folder;
  Values counting{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
};

TEST_CASE_METHOD(Hydroxyl, "a set gives each frame its atoms, box and labels") {
  const Frame frame = read().at(1);
  CHECK(frame.types == Types{0, 1});
  CHECK(frame.positions == std::vector<Vector3>{{6, 7, 8}, {9, 10, 11}});
  CHECK(frame.cell.vectors[1] == Vector3{2, 8, 0});
  CHECK(frame.cell.periodic == std::array{true, true, true});
  CHECK(frame.fields.at("energy") == Values{-2});
  CHECK(frame.origin == (folder / "set.000, frame 1").string());
}

TEST_CASE_METHOD(Hydroxyl, "sets follow their names, and one that lacks a label has no entry") {
  write_set("set.010");
  write_set("set.002");
  folder.write("set.002/force.npy", npy("2, 6", counting));
  const auto frames = read();
  REQUIRE(frames.size() == 6);
  CHECK(frames[1].find("force") == nullptr);
  CHECK(frames[2].fields.at("force") == Values{0, 1, 2, 3, 4, 5});
  CHECK(frames[4].origin.ends_with("set.010, frame 0"));
}

TEST_CASE_METHOD(Hydroxyl, "per-atom arrays may be flat or have an axis for the atoms") {
  for (const char* shape : {"12,", "2, 2, 3", "4, 3"}) {
    folder.write("set.000/coord.npy", npy(shape, counting));
    folder.write("set.000/force.npy", npy(shape, counting));
    const Frame frame = read().at(1);
    CHECK(frame.positions[1] == Vector3{9, 10, 11});
    CHECK(frame.fields.at("force") == Values{6, 7, 8, 9, 10, 11});
  }
}

TEST_CASE_METHOD(Hydroxyl, "a field may hold all its frames in a single row") {
  folder.write("set.000/aparam.npy", npy("1, 4", {1, 2, 3, 4}));
  CHECK(read({{"aparam", 1, true}}).at(1).fields.at("aparam") == Values{3, 4});
}

TEST_CASE_METHOD(Hydroxyl, "an array of another size, or a transposed one, is refused") {
  folder.write("set.000/force.npy", npy("6, 2", counting));
  CHECK_THROWS_WITH(read(), ContainsSubstring("force.npy has shape (6, 2)"));
  folder.write("set.000/energy.npy", npy("3,", {1, 2, 3}));
  CHECK_THROWS_WITH(read(), ContainsSubstring("energy.npy has shape (3)"));
  CHECK(read({}).size() == 2);  // What nobody asks for is not read.
  folder.write("type.raw", "0\n");
  CHECK_THROWS_WITH(read({}), ContainsSubstring("coord.npy has shape (2, 6)"));
}

TEST_CASE_METHOD(Hydroxyl, "padding atoms are dropped with their per-atom fields") {
  folder.write("set.000/real_atom_types.npy", npy("2, 2", {1, 0, -1, 1}));
  counting[6] = NAN;
  folder.write("set.000/force.npy", npy("2, 6", counting));
  const auto frames = read();
  CHECK(frames[0].types == Types{1, 0});
  CHECK(frames[1].types == Types{1});
  CHECK(frames[1].positions == std::vector<Vector3>{{9, 10, 11}});
  CHECK(frames[1].fields.at("force") == Values{9, 10, 11});

  folder.write("set.000/real_atom_types.npy", npy("2, 2", {1, 0, -1, -1}));
  CHECK_THROWS_WITH(read(), ContainsSubstring("frame 1: there are no atoms"));
}

TEST_CASE_METHOD(Hydroxyl, "every set of a mixed-type system needs its own types") {
  write_set("set.001");
  folder.write("set.001/real_atom_types.npy", npy("2, 2", {1, 0, 0, 1}));
  CHECK_THROWS_WITH(read(), ContainsSubstring("set.000: real_atom_types.npy is missing"));
}

TEST_CASE_METHOD(Hydroxyl, "a type outside the system's type map is refused") {
  for (const std::string type : {"2", "-1", "0.5", "1e+30"}) {
    folder.write("type.raw", "0 " + type);
    CHECK_THROWS_WITH(read(), ContainsSubstring("type.raw gives atom 1 the type " + type));
  }
}

TEST_CASE_METHOD(Hydroxyl, "only nopbc excuses a zero or missing box") {
  folder.write("set.000/box.npy", npy("2, 9", Values(18)));
  CHECK_THROWS_WITH(read(), ContainsSubstring("frame 0") && ContainsSubstring("nopbc"));
  std::filesystem::remove(folder / "set.000/box.npy");
  CHECK_THROWS_WITH(read(), ContainsSubstring("box.npy is missing"));
  folder.write("nopbc", "");
  CHECK_FALSE(read().at(0).cell.any_periodic());
}

TEST_CASE_METHOD(Hydroxyl, "a number that is not finite is refused with its frame") {
  folder.write("set.000/energy.npy", npy("2,", {-1, NAN}));
  CHECK_THROWS_WITH(read(), ContainsSubstring("set.000, frame 1: energy is not finite"));
  counting[4] = HUGE_VAL;
  write_set("set.000");
  CHECK_THROWS_WITH(read(), ContainsSubstring("frame 0: the coordinates of atom 1"));
}

TEST_CASE_METHOD(Hydroxyl, "an empty file is refused by name") {
  folder.write("set.000/coord.npy", npy("0, 6", {}));
  CHECK_THROWS_WITH(read(), ContainsSubstring("coord.npy is empty"));
  for (const std::string name : {"type.raw", "type_map.raw"}) {
    folder.write(name, "");
    CHECK_THROWS_WITH(read(), ContainsSubstring(name + " is empty"));
  }
}

TEST_CASE_METHOD(Hydroxyl, "a broken link to a label is not a missing label") {
  std::filesystem::create_symlink("moved.npy", folder / "set.000/force.npy");
  CHECK_THROWS_WITH(read(), ContainsSubstring("force.npy"));
}

TEST_CASE_METHOD(Hydroxyl, "raw tables are read where there are no sets") {
  folder.write("type.raw",
               "\xEF\xBB\xBF"
               "1.0\t0\r\n");
  folder.write("coord.raw", "# x y z\r\n0 0 0  +1.5D0 0 0\r\n\r\n");
  folder.write("box.raw", "4 0 0\n0 5 0\n0 0 6\n");
  folder.write("energy.raw", "-7");
  CHECK(read().size() == 2);

  std::filesystem::remove_all(folder / "set.000");
  const auto frames = read();
  REQUIRE(frames.size() == 1);
  CHECK(frames[0].types == Types{1, 0});
  CHECK(frames[0].positions[1] == Vector3{1.5, 0, 0});
  CHECK(frames[0].cell.vectors[2] == Vector3{0, 0, 6});
  CHECK(frames[0].fields.at("energy") == Values{-7});

  folder.write("coord.raw", "0 0 0 1 0 0\n0 0 0 1\n");
  CHECK_THROWS_WITH(read(), ContainsSubstring("coord.raw: line 2: there are 4 numbers"));
}

TEST_CASE_METHOD(Hydroxyl, "an array with its components before its atoms is refused") {
  for (const std::string name : {"force", "coord"}) {
    folder.write("set.000/" + name + ".npy", npy("2, 3, 2", counting));
    CHECK_THROWS_WITH(read(), ContainsSubstring(name + ".npy has shape (2, 3, 2)"));
  }
}

TEST_CASE_METHOD(Hydroxyl, "a huge file of something else is refused without being read") {
  const auto check = [&](const Path& name, const std::string& words) {
    std::filesystem::resize_file(folder / name, 100'000'000'000);  // It takes no space.
    CHECK_THROWS_WITH(read(), ContainsSubstring(words));
  };
  check("set.000/energy.npy", "energy.npy: the file is cut off or damaged");
  check("type.raw", "type.raw: a line is longer than 128 MB");
}

TEST_CASE_METHOD(Hydroxyl, "a system may not name more types than a model can have") {
  std::string names;
  for (int type = 0; type < 1025; ++type) names += fmt::format("X{}\n", type);
  folder.write("type_map.raw", names);
  CHECK_THROWS_WITH(read(), ContainsSubstring("type_map.raw: there are more than 1024 types"));
}

}  // namespace
}  // namespace deepwell::testing
