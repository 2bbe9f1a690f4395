#include <catch2/catch_test_macros.hpp>

#include "cli/workspace.h"
#include "deepwell/datasets/systems.h"
#include "deepwell/potential/output.h"
#include "support/numbers.h"

namespace deepwell::testing {
namespace {

std::string with_sample(std::string_view command, std::string_view sample) {
  return fmt::format("deepwell {} -m {}/{}.dw ", command,
                     source_path("interfaces/web/samples").string(), sample);
}

std::vector<Frame> written_frames(const Path& file) {
  return read_systems(file, std::array{energy_label(), force_label()})[0].frames;
}

TEST_CASE_METHOD(Workspace, "md writes the model's labels, and goes on from its own last frame") {
  const std::string md = with_sample("md --ensemble nve --seed 1 --every 4", "water");
  const std::string water = data("water/validation.xyz");
  succeed(md + water + " -n 10 -o whole.xyz");
  succeed(md + water + " -n 4 -o first.xyz");
  succeed(md + "first.xyz -n 6 -o second.xyz");
  const std::vector<Frame> whole = written_frames(*this / "whole.xyz");
  REQUIRE(whole.size() == 4);
  const Frame continued = written_frames(*this / "second.xyz").back();
  CHECK(max_difference(whole.back().positions[5], continued.positions[5]) < 1e-6);
  CHECK(max_difference(whole.back().positions[5], whole[0].positions[5]) > 1e-2);
  CHECK(succeed(with_sample("test -s whole.xyz", "water")).number("Force  RMSE") < 1e-4);

  const std::string before = read("whole.xyz");
  check_refused(md + water + " -o whole.xyz", "whole.xyz");
  CHECK(read("whole.xyz") == before);
  check_refused(md + water + " --frame 20", "has 20 frames, and no frame 20");
  check_refused(md + water + " --time-step -1", "time_step");
  check_refused(md + data("ethanol/validation.xyz"), "element \"C\" is not in the type map");
  CHECK_FALSE(has("trajectory.xyz"));
}

TEST_CASE_METHOD(Workspace, "relax reaches its force, or fails and keeps how far it got") {
  const std::string relax = with_sample("relax", "ethanol") + data("ethanol/validation.xyz");
  check_refused(relax + " -n 2 -o early.xyz", "after 2 steps a force is still");
  succeed(relax + " -n 200");
  const Frame relaxed = written_frames(*this / "relaxed.xyz").at(0);
  CHECK(max_difference(relaxed.fields.at("force"), std::vector(27, 0.0)) <= 0.01);
  CHECK(relaxed.fields.at("energy") < written_frames(*this / "early.xyz")[0].fields.at("energy"));

  write("heavy.xyz", "2\nProperties=species:S:1:pos:R:3:masses:R:1\nO 0 0 0 16\nH 1 0 0 2\n");
  succeed(with_sample("relax heavy.xyz --fmax 100 -o kept.xyz", "water"));
  const std::array masses{Field{"masses", 1, true}};
  CHECK(read_systems(*this / "kept.xyz", masses)[0].frames[0].fields.at("masses") ==
        std::vector{16.0, 2.0});
}

}  // namespace
}  // namespace deepwell::testing
