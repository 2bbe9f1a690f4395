#include "deepwell/datasets/writing.h"

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <set>

#include "deepwell/base/random.h"
#include "deepwell/datasets/systems.h"
#include "support/errors.h"
#include "support/files.h"

namespace deepwell::testing {
namespace {

std::vector<Field> written_fields() {
  return {{"energy", 1}, {"force", 3, true}, {"virial", 9}, {"aparam", 0, true}};
}

/// Of few formulas, in any order of atoms, with some labels missing.
System mixed_system(Rng& rng, const std::string& name) {
  System system{.name = name, .type_map = {"O", "H", "Si"}, .frames = std::vector<Frame>(40)};
  const auto number = [&] {
    return rng.below(9) == 0 ? 2.0 : rng.normal() * std::pow(10, rng.below(30) - 20);
  };
  for (Frame& frame : system.frames) {
    for (std::int64_t atom = 3 + rng.below(2); atom > 0; --atom) {
      frame.types.push_back(static_cast<std::int32_t>(rng.below(2)));
      frame.positions.push_back({number(), number(), number()});
    }
    if (rng.below(3) > 0)
      frame.cell = {{{{5, 0, 0}, {rng.normal(), 6, 0}, {0, 0, 7}}}, {true, true, true}};
    for (const Field& field : written_fields()) {
      if (field.name == "virial" && rng.below(2) == 0) continue;
      std::vector<double>& values = frame.fields[field.name];
      values.resize((field.width == 0 ? 2 : field.width) * (field.per_atom ? frame.size() : 1));
      std::ranges::generate(values, number);
    }
  }
  return system;
}

/// All numbers of each frame, whatever the order of frames and atoms.
std::multiset<std::multiset<std::vector<double>>> contents(std::vector<System> systems) {
  std::multiset<std::multiset<std::vector<double>>> frames;
  for (System& system : systems) {
    apply_type_map(system, {"O", "H", "Si"});
    for (Frame& frame : system.frames) {
      std::multiset<std::vector<double>> rows{
          frame.fields["energy"], frame.fields["virial"], {frame.cell.any_periodic() ? 1.0 : 0.0}};
      for (const Vector3& vector : frame.cell.vectors) rows.emplace(vector.begin(), vector.end());
      for (std::int64_t atom = 0; atom < frame.size(); ++atom) {
        const auto [x, y, z] = frame.positions[atom];
        const auto force = std::span(frame.fields.at("force")).subspan(3 * atom);
        const auto aparam = std::span(frame.fields.at("aparam")).subspan(2 * atom);
        rows.insert({static_cast<double>(frame.types[atom]), x, y, z, force[0], force[1], force[2],
                     aparam[0], aparam[1]});
      }
      frames.insert(rows);
    }
  }
  return frames;
}

TEST_CASE("every format gives back the bits that were written") {
  const DataFormat format =
      GENERATE(DataFormat::npy, DataFormat::raw, DataFormat::hdf5, DataFormat::xyz);
  Rng rng(GENERATE(1, 2));
  const std::vector<System> systems{mixed_system(rng, "data/a/set"),
                                    mixed_system(rng, "data/b/set")};
  const ScratchFolder folder;
  write_systems(folder / "out", format, systems, written_fields());
  const std::vector<System> read = read_systems(folder / "out", written_fields());
  CHECK(contents(read) == contents(systems));
  CHECK(read[0].unread.empty());
  CHECK(std::ranges::count(read_systems(folder / "out", {})[0].unread, "aparam") == 1);
  CHECK_FAILS(write_systems(folder / "out", format, systems, {}), "exists already");
}

TEST_CASE("a slab is refused where its periodicity would be lost, and nothing is left behind") {
  Rng rng(1);
  std::vector<System> systems{mixed_system(rng, "a"), mixed_system(rng, "b")};
  systems[1].frames.back().cell = {{{{5, 0, 0}, {0, 6, 0}, {}}}, {true, true, false}};
  const ScratchFolder folder;
  CHECK_FAILS(write_systems(folder / "out", DataFormat::npy, systems, {}),
              "in some directions only");
  CHECK(std::filesystem::is_empty(folder.path()));
  write_systems(folder / "out", DataFormat::xyz, systems, {});
  CHECK(read_systems(folder / "out", {})[0].frames.back().cell.periodic ==
        std::array{true, true, false});
}

TEST_CASE("names of systems and elements stay apart, and inside the output") {
  const std::vector<System> systems{{"d/x.xyz"}, {"d/x"}, {"d/all.hdf5#/.hidden/y"}, {"d/e/../z"}};
  CHECK(relative_names(systems) == std::vector<Path>{"x", "x-2", "all.hdf5/_.hidden/y", "z"});
  CHECK(relative_names(std::span(systems).first(1)) == std::vector<Path>{"x"});

  const System system{"s", {"../up", "H"}, {{{0}, {{}}}, {{1}, {{}}}}};
  const ScratchFolder folder;
  write_systems(folder / "out", DataFormat::npy, {&system, 1}, {});
  CHECK(read_systems(folder / "out", {}).size() == 2);
}

}  // namespace
}  // namespace deepwell::testing
