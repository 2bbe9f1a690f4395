#include <catch2/catch_test_macros.hpp>
#include <cmath>

#include "cli/workspace.h"
#include "deepwell/base/text.h"
#include "deepwell/formats/config_file.h"
#include "support/shell.h"

namespace deepwell::testing {
namespace {

void check_case(const Path& folder) {
  INFO(folder);
  const Workspace workspace;
  workspace.succeed(fmt::format("cp -r {}/. . && chmod -R u+w .", shell_word(folder)));
  const Json spec = read_config(folder / "case.json");
  std::string command = "deepwell";
  for (const Json& argument : spec["args"]) command += " " + shell_word(argument);
  if (spec.contains("refuse")) {
    for (const Json& word : spec["refuse"])
      workspace.check_refused(command, word.get<std::string>());
    return;
  }

  const Finished finished = workspace.succeed(command + " && " + command);
  const std::map<std::string, std::string> titles{
      {"energy", "Energy RMSE/Natoms"}, {"force", "Force  RMSE"}, {"virial", "Virial RMSE/Natoms"}};
  for (const Json& label : spec.value("labels", Json::array()))
    CHECK(finished.number(titles.at(label)) < 1e-8);
  const Json errors = spec.value("rmse", Json::object());
  for (const auto& [label, expected] : errors.items()) {
    CHECK(std::abs(finished.number(titles.at(label)) / expected.get<double>() - 1) <
          1e-6);  // Seven digits are printed.
  }
  const Json rows = spec.value("rows", Json::object());
  for (const auto& [file, expected] : rows.items())
    CHECK(split(workspace.read(file), '\n').size() - 2 == expected);
}

TEST_CASE("hard inputs give the right errors, or a refusal that names the cause") {
  int cases = 0;
  for (const auto& entry :
       std::filesystem::directory_iterator(shared_path("reference/hard-inputs"))) {
    if (!entry.is_directory()) continue;
    check_case(entry.path());
    ++cases;
  }
  CHECK(cases >= 24);
}

}  // namespace
}  // namespace deepwell::testing
