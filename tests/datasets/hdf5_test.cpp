#include <highfive/highfive.hpp>

#include "datasets/samples.h"
#include "deepwell/datasets/systems.h"
#include "support/files.h"

namespace deepwell::testing {
namespace {

/// A file with a periodic system, and a mixed-type cluster one level further down.
struct Archive {
  Archive() {
    HighFive::File file(path, HighFive::File::Truncate);
    for (const char* name : {"bulk", "more/cluster"}) {
      HighFive::Group group = file.createGroup(name);
      group.createDataSet("type.raw", Types{0, 1});
      group.createDataSet("set.000/coord.npy", std::vector<std::vector<float>>{{0, 1, 2, 3, 4, 5}});
      group.createDataSet("set.000/energy.npy", Values{-3});
    }
    file.createDataSet("bulk/set.000/box.npy", Values{4, 0, 0, 0, 5, 0, 0, 0, 6});
    file.createDataSet("bulk/type_map.raw", HighFive::DataSpace(2),
                       HighFive::FixedLengthStringType(2, HighFive::StringPadding::NullPadded))
        .write(Names{"Si", "O"});
    file.createDataSet("more/cluster/type_map.raw", Names{"H", "Cl"});
    file.createDataSet("more/cluster/nopbc", 1);
    file.createDataSet("more/cluster/set.000/real_atom_types.npy", Types{-1, 1});
  }

  HighFive::File edit() const { return HighFive::File(path, HighFive::File::ReadWrite); }

  ScratchFolder folder;
  std::string path = folder / "archive";  // The content tells the format.
};

TEST_CASE_METHOD(Archive, "the groups of an HDF5 file are searched like folders") {
  const auto systems = read_systems(path, labels());
  REQUIRE(systems.size() == 2);
  CHECK(systems[0].type_map == Names{"Si", "O"});
  CHECK(systems[0].frames.at(0).cell.vectors[1] == Vector3{0, 5, 0});
  CHECK(systems[0].frames.at(0).fields.at("energy") == Values{-3});
  CHECK(systems[1].type_map == Names{"H", "Cl"});
  CHECK(systems[1].frames.at(0).positions == std::vector<Vector3>{{3, 4, 5}});
  CHECK(systems[1].frames.at(0).origin == path + "#/more/cluster/set.000, frame 0");
  CHECK(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_FILE) == 0);
}

TEST_CASE_METHOD(Archive, "a location can choose one HDF5 group") {
  for (const char* group : {"#/more", "#more/cluster/"}) {
    const auto systems = read_systems(path + group, labels());
    REQUIRE(systems.size() == 1);
    CHECK(systems[0].name == path + "#/more/cluster");
  }
  CHECK_THROWS_WITH(read_systems(path + "#/absent", labels()),
                    ContainsSubstring("archive#/absent"));
}

TEST_CASE_METHOD(Archive, "an HDF5 link that leads back up ends the search") {
  edit().createSoftLink("more/again", "/");
  CHECK(read_systems(path, labels()).size() == 2);
}

TEST_CASE_METHOD(Archive, "an HDF5 dataset that was declared but never written is refused") {
  edit().createDataSet<double>("bulk/set.000/force.npy", HighFive::DataSpace({1'000'000'000, 6}));
  CHECK_THROWS_WITH(read_systems(path, labels()),
                    ContainsSubstring("force.npy: the dataset declares"));
}

TEST_CASE_METHOD(Archive, "an HDF5 file that is cut off is refused by name") {
  std::filesystem::resize_file(path, 1000);
  CHECK_THROWS_WITH(read_systems(path, labels()), ContainsSubstring(path));
}

}  // namespace
}  // namespace deepwell::testing
