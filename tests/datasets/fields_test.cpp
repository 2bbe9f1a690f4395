#include "datasets/samples.h"
#include "deepwell/datasets/systems.h"
#include "deepwell/datasets/xyz.h"
#include "support/errors.h"
#include "support/files.h"

namespace deepwell::testing {
namespace {

/// A deepmd/raw system with two frames of H, O and H.
struct Water {
  Water() {
    folder.write("type.raw", "0 1 0");
    folder.write("type_map.raw", "H O");
    folder.write("nopbc", "");
    folder.write("coord.raw", "0 0 0 1 0 0 2 0 0\n0 0 0 0 1 0 0 2 0");
  }

  Values read(const Field& field) const {
    return read_systems(folder.path(), {&field, 1}).at(0).frames.at(1).fields.at(field.name);
  }

  ScratchFolder folder;
};

TEST_CASE_METHOD(Water, "atom_ and atomic_ find each other, and atom_ comes first") {
  folder.write("atomic_dos.raw", "1 2 3\n4 5 6");
  CHECK(read({"atom_dos", 1, true}) == Values{4, 5, 6});
  folder.write("atom_dos.raw", "1 2 3\n7 8 9");
  CHECK(read({"atomic_dos", 1, true}) == Values{7, 8, 9});
}

TEST_CASE_METHOD(Water, "a label of the selected types alone is spread over all atoms") {
  const Field oxygen{"atomic_dipole", 3, true, {0}, {"O", "H"}};
  const Field type_zero{"atomic_dipole", 3, true, {0}};
  folder.write("atomic_dipole.raw", "1 2 3\n4 5 6");
  CHECK(read(oxygen) == Values{0, 0, 0, 4, 5, 6, 0, 0, 0});
  CHECK_FAILS(read(type_zero), "atomic_dipole.raw has shape (2, 3)");
  CHECK_FAILS(read({"atomic_dipole", 3, true}), "atomic_dipole.raw has shape (2, 3)");
  folder.write("atomic_dipole.raw", "0 0 0 0 0 0\n1 2 3 4 5 6");
  CHECK(read(type_zero) == Values{1, 2, 3, 0, 0, 0, 4, 5, 6});
  folder.write("atomic_dipole.raw", "0 0 0 0 0 0 0 0 0\n1 2 3 4 5 6 7 8 9");
  CHECK(read(oxygen) == Values{1, 2, 3, 4, 5, 6, 7, 8, 9});
}

TEST_CASE_METHOD(Water, "in mixed-type data, each frame's own types say which atoms are selected") {
  const Field oxygen{"atom_dos", 1, true, {1}};
  folder.write("atom_dos.raw", "5\n6");
  folder.write("real_atom_types.raw", "0 1 0\n-1 0 1");
  CHECK(read(oxygen) == Values{0, 6});
  folder.write("real_atom_types.raw", "0 1 0\n1 0 1");
  CHECK_FAILS(read(oxygen), "frame 1: atom_dos has 1 numbers, but 2 atoms");
}

TEST_CASE("XYZ gives tensors, spins and properties under their usual names") {
  const std::vector<Field> fields{
      {"dipole", 3},     {"polarizability", 9},  {"charge_spin", 2},    {"DFT_gap", 1},
      {"spin", 3, true}, {"force_mag", 3, true}, {"atom_dos", 2, true}, {"atomic_dipole", 3, true}};
  const auto read = [&](const std::string& keys) {
    return parse_xyz(
               "1\nProperties=species:S:1:pos:R:3:magmoms:R:3:forces_mag:R:3:atomic_dos:R:2:"
               "REF_dipoles:R:3 " +
                   keys + "\nFe 0 0 0 1 2 3 4 5 6 7 8 9 10 11\n",
               "iron", fields)
        .frames.at(0)
        .fields;
  };
  const auto found = read(R"(dipole="1 0 2" pol="1 2 3 4 5 6" charge=-1 spin=2 DFT_gap=0.5)");
  CHECK(found.at("dipole") == Values{1, 0, 2});
  CHECK(found.at("polarizability") == Values{1, 6, 5, 6, 2, 4, 5, 4, 3});
  CHECK(found.at("charge_spin") == Values{-1, 2});
  CHECK(found.at("DFT_gap") == Values{0.5});
  CHECK(found.at("spin") == Values{1, 2, 3});
  CHECK(found.at("force_mag") == Values{4, 5, 6});
  CHECK(found.at("atom_dos") == Values{7, 8});
  CHECK(found.at("atomic_dipole") == Values{9, 10, 11});
  CHECK_FAILS(read("charge=1"), "needs both keys");
}

TEST_CASE("DeePMD-kit's tensor examples have atomic or global labels") {
  const std::vector<Field> fields{{"atomic_dipole", 3, true, {0}, {"O", "H"}}, {"dipole", 3}};
  const auto systems = read_systems(
      shared_path("deepmd-examples/water_tensor/dipole/training_data_reformat"), fields);
  REQUIRE(systems.size() == 2);
  CHECK(systems[0].frames[0].fields.at("atomic_dipole").size() == 576);
  CHECK(systems[0].frames[0].find("dipole") == nullptr);
  CHECK(systems[1].frames[0].fields.at("dipole").size() == 3);
}

}  // namespace
}  // namespace deepwell::testing
