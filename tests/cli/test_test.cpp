#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <regex>

#include "cli/workspace.h"
#include "deepwell/base/text.h"
#include "support/shell.h"

namespace deepwell::testing {
namespace {

/// The lines of a log from its first system on, with times, names and numbers masked.
std::string outline(const std::string& log) {
  const std::regex varying(R"(\[.*?\] DEEP\w+ |\d\.\d{6}e[-+]\d\d|: \d+(?![.\d])|system : .*)");
  return std::regex_replace(log.substr(log.rfind('[', log.find("# ----"))), varying, "*");
}

std::string first_line(const std::string& text) { return text.substr(0, text.find('\n')); }

TEST_CASE_METHOD(Workspace, "the test log and the -d files have the layout of DeePMD-kit") {
  const Path samples = shared_path("reference/cli/pytorch");
  const Path folder = shared_path("reference/models/se_e2_a");
  succeed(
      fmt::format("mkdir with_virial && cp -r {0}/expected/thin with_virial/b && cp -r "
                  "{0}/expected/roomy with_virial/c && chmod -R u+w .",
                  shell_word(folder)));
  const Finished finished = succeed(
      fmt::format("deepwell test -m {}/model.dp -s with_virial -d detail.v1", shell_word(folder)));
  CHECK(outline(finished.log) == outline(read_text(samples / "test-virial.log")));
  for (const std::string kind : {"e", "e_peratom", "f", "v", "v_peratom", "s"}) {
    const std::string ours = read("detail." + kind + ".out");
    const std::string theirs = read_text(samples / ("detail-virial." + kind + ".out"));
    CHECK(first_line(ours) == first_line(theirs));
    CHECK(split(split(ours, '\n')[1], ' ').size() == split(split(theirs, '\n')[1], ' ').size());
  }
}

TEST_CASE_METHOD(Workspace, "test takes the frames that its flags ask for") {
  write_input("input.json");
  succeed("deepwell train input.json && deepwell freeze -o graph.pb");
  const std::string test = "deepwell test -m graph.pb --valid-data input.json ";
  const Finished first_three = succeed(test + "-n 3 -d detail -a -l test.log");
  CHECK(first_three.number("number of test data") == 3);
  CHECK(read("test.log") == first_three.log);

  double squares = 0;
  const std::string energies = read("detail.e.out");
  const std::vector<std::string_view> lines = split(energies, '\n');
  REQUIRE(lines.size() == 5);
  for (std::size_t line = 1; line <= 3; ++line) {
    const std::vector<std::string_view> words = split(lines[line], ' ');
    squares += std::pow(std::stod(std::string(words[0])) - std::stod(std::string(words[1])), 2);
  }
  CHECK(first_three.number("Energy RMSE  ") == Catch::Approx(std::sqrt(squares / 3)));
  CHECK(split(read("detail.ae.out"), '\n')[1].starts_with("nan "));  // Missing, not zero.

  const double shuffled = succeed(test + "-n 3 --shuffle-test -r 1").number("Force  RMSE");
  CHECK(shuffled != first_three.number("Force  RMSE"));
  CHECK(shuffled == succeed(test + "-n 3 --shuffle-test -r 1").number("Force  RMSE"));
  check_refused("deepwell freeze -c model.ckpt -o model.ckpt.dw", "would replace the model");
}

TEST_CASE_METHOD(Workspace, "neighbor-stat gives the numbers of DeePMD-kit") {
  const std::string command = "deepwell neighbor-stat -r 6.0 -s " +
                              shell_word(shared_path("deepmd-examples/water/data/data_3"));
  const Finished finished = succeed(command + " -t O H");
  CHECK(finished.says("min_nbor_dist: 0.876301\n"));
  CHECK(finished.says("max_nbor_size: [37 72]\n"));
  CHECK(succeed(command + " -t H C O").says("max_nbor_size: [72 0 37]\n"));
  const Finished mixed = succeed(command + " --mixed-type");
  const int total = std::stoi(mixed.log.substr(mixed.log.rfind("size: [") + 7));
  CHECK((total > 72 && total <= 72 + 37));
}

TEST_CASE_METHOD(Workspace, "atom_pref weights the force errors of test") {
  write_input("input.json");
  // A lone pair far apart feels no force, so the errors are the labels.
  write("pair.xyz",
        "2\nProperties=species:S:1:pos:R:3:forces:R:3:atom_pref:R:1\nO 0 0 0 1 1 1 3\nH 0 0 9 5 5 "
        "5 1\n");
  const Finished finished = succeed("deepwell train input.json && deepwell test -m . -s pair.xyz");
  CHECK(finished.number("Force  MAE") == 3);
  CHECK(finished.number("Force weighted MAE") == 2);
}

}  // namespace
}  // namespace deepwell::testing
