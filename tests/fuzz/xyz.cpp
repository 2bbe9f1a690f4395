#include "deepwell/datasets/xyz.h"

#include "fuzz/target.h"

namespace deepwell::fuzz {
namespace {

void read_xyz(std::string_view text) {
  static const std::vector<Field> fields{
      {"energy"},         {"force", 3, true},       {"virial", 9},
      {"fparam", 0},      {"aparam", 0, true},      {"dipole", 3},
      {"charge_spin", 2}, {"atom_dipole", 3, true}, {"polarizability", 9}};
  parse_xyz(text, "input", fields);
}

Inputs xyz_seeds() {
  return {
      "2\nplain\nO 0 0 0 extra\nh 0.9 0 1d-1\n",
      "1\r\nLattice=\"4 0 0 0 4 0 0 0 4\" Properties=species:S:1:pos:R:3:forces:R:3 pbc=\"T T F\""
      " energy=-1.5 virial='0 0 0 0 0 0' stress=[[0,0,0],[0,0,0],[0,0,0]]\r\nO 0 0 0 1 2 3\r\n",
      "1\nProperties=Z:I:1:positions:R:3:aparam:R:2:dipoles:R:3 REF_energy=1 name= fparam={1 2}"
      " charge=0 spin=1\n8 0 0 0 1 2 3 4 5\n\n"
      "1\nfree_energy = +2 dipole=\"1 2 3\" pol=\"1 2 3 4 5 6\" note=\"a \\\" b\"\nCu 0 0 0"};
}

}  // namespace

Target xyz() { return {"xyz", read_xyz, xyz_seeds}; }

}  // namespace deepwell::fuzz
