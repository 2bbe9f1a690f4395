#include "deepwell/datasets/xyz.h"

#include "datasets/samples.h"
#include "deepwell/base/error.h"
#include "deepwell/base/log.h"

namespace deepwell::testing {
namespace {

System parse(std::string_view text, const std::vector<Field>& fields = labels()) {
  return parse_xyz(text, "frames.xyz", fields);
}

/// One atom under the given comment line.
Frame commented(std::string_view comment) {
  return parse(fmt::format("1\n{}\nH 0 0 0\n", comment)).frames.at(0);
}

/// The same in a left-handed cell of 8 Å³.
Frame boxed(std::string_view comment) {
  return commented(fmt::format("Lattice=\"0 2 0 2 0 0 0 0 2\" {}", comment));
}

TEST_CASE("XYZ frames keep their order, sizes and own labels") {
  const System system = parse(
      "2\nenergy=-1 Properties=species:S:1:pos:R:3:tags:I:1:forces:R:3\n"
      "O 0 0 0 7 1 2 3\nH 0 0 1 7 4 5 6\n"
      "1\n\nH 1 2 3 unlabelled extras\n");
  CHECK(system.type_map == Names{"O", "H"});
  REQUIRE(system.frames.size() == 2);
  CHECK(system.frames[0].fields.at("force") == Values{1, 2, 3, 4, 5, 6});
  CHECK(system.frames[1].types == Types{1});
  CHECK(system.frames[1].positions[0] == Vector3{1, 2, 3});
  CHECK(system.frames[1].fields.empty());
  CHECK(system.frames[1].origin == "frames.xyz, frame 1");
}

TEST_CASE("XYZ line ends, blanks and number styles change nothing") {
  const Frame frame =
      parse("\r\n 2\t\r\nenergy = +1.5D+01\r\n\tO\t.5 -2.d0 1e-400 \r\n\r\nH 0 0 1\r\n\r\n")
          .frames.at(0);
  CHECK(frame.fields.at("energy") == Values{15});
  CHECK(frame.positions == std::vector<Vector3>{{0.5, -2, 0}, {0, 0, 1}});
}

TEST_CASE("XYZ elements come from symbols in any case or from atomic numbers") {
  const System system = parse(
      "3\n\nSI 0 0 0\nSi 0 0 1\nOw 0 0 2\n"
      "2\nProperties=pos:R:3:Z:I:1\n0 0 0 14\n0 0 1 118\n");
  CHECK(system.type_map == Names{"Si", "Ow", "Og"});
  CHECK(system.frames[0].types == Types{0, 0, 1});
  CHECK(system.frames[1].types == Types{0, 2});
}

TEST_CASE("every spelling of energy and force is read") {
  for (const char* key :
       {"energy", "Energy", "REF_energy", "TotEnergy", "dft_energy", "free_energy"}) {
    CHECK(commented(fmt::format("{}=-2", key)).fields.at("energy") == Values{-2});
  }
  for (const char* key : {"force", "FORCES", "REF_forces", "dft_force"}) {
    const auto text = fmt::format("1\nproperties=species:S:1:pos:R:3:{}:R:3\nH 0 0 0 1 2 3", key);
    CHECK(parse(text).frames[0].fields.at("force") == Values{1, 2, 3});
  }
}

TEST_CASE("nothing else on the comment line is taken for the energy") {
  for (const char* other : {"free_energy=9", "kinetic_energy=9", "lowest energy found", "name=",
                            R"(note="from \" energy=9")", "note='energy=9'", "Bob's path=a=b"}) {
    CHECK(commented(fmt::format("{} energy=-2", other)).fields.at("energy") == Values{-2});
  }
}

TEST_CASE("spellings of one label must agree") {
  CHECK(commented("energy=-2 REF_energy=-2.00000001").fields.at("energy") == Values{-2});
  CHECK_THROWS_WITH(commented("energy=-2 REF_energy=-3"),
                    ContainsSubstring("energy and REF_energy disagree"));
  CHECK_THROWS_WITH(
      parse("1\nProperties=species:S:1:pos:R:3:force:R:3:forces:R:3\nH 0 0 0 1 2 3 1 2 4"),
      ContainsSubstring("line 3: force and forces disagree"));
}

TEST_CASE("a stress becomes a virial through the absolute volume") {
  const Values virial{-8, -48, -40, -48, -16, -32, -40, -32, -24};
  CHECK(boxed("stress=\"1 2 3 4 5 6\"").fields.at("virial") == virial);
  CHECK(boxed("REF_stress=\"1 6 5 6 2 4 5 4 3\" pbc=\"T T F\"").fields.at("virial") == virial);
  CHECK(boxed("stress={1.000001 2 3 4 5 6} virials={-8 -16 -24 -32 -40 -48}").fields.at("virial") ==
        virial);
  CHECK_THROWS_WITH(boxed("stress={1 2 3 4 5 6} virial={8 16 24 32 40 48}"),
                    ContainsSubstring("stress contradicts virial"));
  CHECK_THROWS_WITH(commented("stress={1 2 3 4 5 6}"), ContainsSubstring("needs a Lattice"));
}

TEST_CASE("a Lattice is periodic unless pbc says otherwise") {
  CHECK(boxed("").cell.periodic == std::array{true, true, true});
  CHECK(boxed("pbc=\"T T F\"").cell.periodic == std::array{true, true, false});
  CHECK(boxed("PBC=[false, true, false]").cell.periodic == std::array{false, true, false});
  CHECK_FALSE(boxed("pbc=F").cell.any_periodic());
  CHECK_FALSE(commented("").cell.any_periodic());
  CHECK_THROWS_WITH(commented("pbc=\"T T T\""), ContainsSubstring("no Lattice"));
}

TEST_CASE("a lattice vector may be zero only where the cell is not periodic") {
  const std::string slab = "Lattice=[[1, 2, 0], [3, 4, 0], [0, 0, 0]]";
  CHECK(commented(slab + " pbc='T T F'").cell.vectors[1] == Vector3{3, 4, 0});
  CHECK_THROWS_WITH(commented(slab), ContainsSubstring("vector c, which is zero"));
}

TEST_CASE("other XYZ fields are read by name, and only on request") {
  const std::string text =
      "1\nenergy=nan fparam=\"300 1\" Properties=species:S:1:pos:R:3:aparam:R:2\nH 0 0 0 5 6";
  const Frame frame = parse(text, {{"fparam", 2}, {"aparam", 2, true}}).frames[0];
  CHECK(frame.fields.at("fparam") == Values{300, 1});
  CHECK(frame.fields.at("aparam") == Values{5, 6});
  CHECK_THROWS_WITH(parse(text, {{"fparam", 1}}), ContainsSubstring("fparam: there are 2 numbers"));
  CHECK_THROWS_WITH(parse(text, {{"aparam", 3, true}}), ContainsSubstring("2 numbers, not 3"));
}

TEST_CASE("a malformed XYZ frame is refused with its file, frame, line and cause") {
  const std::vector<std::pair<std::string, std::string>> faults = {
      {"1\n\nH 0 ******** 0", "line 6: pos: \"********\" is not a finite number"},
      {"1\nenergy=NaN\nH 0 0 0", "line 5: energy: \"NaN\" is not a finite number"},
      {"1\nenergy=1e999\nH 0 0 0", "line 5: energy: \"1e999\" is not a finite number"},
      {"1\nenergy=-1,5\nH 0 0 0", "line 5: energy: there are 2 numbers, not 1"},
      {"1\nvirial=\"1 2 3\"\nH 0 0 0", "line 5: virial has 3 numbers"},
      {"1\nLattice=\"1 0 0\nH 0 0 0", "line 5: the \" at"},
      {"1\nProperties=species:S:1\nH", "line 5: Properties has no pos"},
      {"1\nProperties=species:S:1:pos:R:3\nH 0 0 0 0", "line 6: atom 0 of 1 has 5 columns, not 4"},
      {"1\nProperties=Z:I:1:pos:R:3\n0 0 0 0", "line 6: no element has the atomic number 0"},
      {"999999999999\n\nH 0 0 0", "line 6: the file is cut off after 1 of 999999999999 atoms"},
      {"0\n\n", "line 4: there are no atoms"},
      {"H 0 0 1", "line 4: an XYZ frame starts with its number of atoms"}};
  for (const auto& [frame, message] : faults) {
    CHECK_THROWS_WITH(parse("1\n\nH 0 0 0\n" + frame),
                      ContainsSubstring("frames.xyz, frame 1, " + message));
  }
}

TEST_CASE("an XYZ file that is cut off before its last number is refused") {
  const std::string text = "2\nenergy=-1 pbc=\"F F F\"\nO 0 0 0\nH 0 0 1";
  for (std::size_t size = 0; size < text.size(); ++size) {
    CHECK_THROWS_AS(parse(text.substr(0, size)), Error);
  }
}

TEST_CASE("flags without quotes count for each direction") {
  CHECK(boxed("pbc=T T F energy=1").cell.periodic == std::array{true, true, false});
  CHECK(boxed("pbc = 0 1 0 T = 300").cell.periodic == std::array{false, true, false});
  CHECK_THROWS_WITH(boxed("pbc=T F"), ContainsSubstring("pbc has 2 flags"));
}

TEST_CASE("a label that is followed by another unit is refused") {
  CHECK(commented("energy=-2 eV pressure=1 GPa").fields.at("energy") == Values{-2});
  CHECK(commented("energy=-2 Ha=1").fields.at("energy") == Values{-2});
  CHECK_THROWS_WITH(commented("Energy = -76.4 Hartree"), ContainsSubstring("Energy is in Hartree"));
  CHECK_THROWS_WITH(boxed("stress=\"1 2 3 4 5 6\" (GPa)"), ContainsSubstring("stress is in GPa"));
}

TEST_CASE("the comment may be free text, or follow a blank line") {
  CHECK(commented("'85 structure [unrelaxed").size() == 1);
  CHECK(commented("\n \nenergy=-2").fields.at("energy") == Values{-2});
  CHECK(parse("1\n\n\nH 0 0 1 region=a\n").frames.at(0).positions[0] == Vector3{0, 0, 1});
}

TEST_CASE("an XYZ file may not name more types than a model can have") {
  std::string text = "2000\n\n";
  for (int atom = 0; atom < 2000; ++atom) text += fmt::format("C{0} {0} 0 0\n", atom);
  CHECK_THROWS_WITH(parse(text), ContainsSubstring("line 1027: there are more than 1024 types"));
}

TEST_CASE("an atomic number overrules another element's symbol, with one warning") {
  Names warnings;
  const LogSink previous =
      set_log_sink([&](LogLevel, std::string_view text) { warnings.emplace_back(text); });
  const System system = parse(
      "5\nProperties=species:S:1:pos:R:3:Z:I:1\nc 0 0 0 6\nC 0 0 1 5\nC 0 0 2 5\nOw 0 0 3 8\nN 0 0 "
      "4 0\n"
      "1\nProperties=species:S:1:pos:R:3:z:I:1\nC 0 0 0 4\n");
  set_log_sink(previous);
  CHECK(system.type_map == Names{"C", "B", "Ow", "N"});
  CHECK(system.frames[0].types == Types{0, 1, 1, 2, 3});
  REQUIRE(warnings.size() == 1);
  CHECK_THAT(warnings[0], ContainsSubstring("frame 0, line 4: species says C, but Z says B"));
}

}  // namespace
}  // namespace deepwell::testing
