#include <algorithm>
#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>

#include "cli/workspace.h"
#include "deepwell/base/text.h"
#include "deepwell/formats/config_file.h"
#include "support/shell.h"

namespace deepwell::testing {
namespace {

/// Tests a reference case's model on the labels that it gives after training.
std::string test_command(const std::string& name) {
  return fmt::format("deepwell test -m {0}/model.dp -s {0}/trained -d detail",
                     shell_word(shared_path("reference/models") / name));
}

TEST_CASE_METHOD(Workspace, "test reports tensors by system, for the selected atoms") {
  const Finished whole = succeed(test_command("dipole"));
  CHECK(whole.says("The unit of error is the same as the unit of provided label."));
  CHECK(whole.number("Dipole  RMSE/N     ") < whole.number("Dipole  RMSE/sqrtN "));
  CHECK(whole.log.rfind("RMSE/N") < whole.log.find("weighted average"));
  CHECK(read("detail.out.2").starts_with("# data_x data_y data_z pred_x pred_y pred_z\n"));

  CHECK_FALSE(succeed(test_command("dipole") + " -a").says("RMSE/N"));
  const std::string atomic = read("detail.out");
  CHECK(atomic.starts_with("# data_x1 data_y1 data_z1 data_x2 "));
  const std::string types =
      read_text(shared_path("reference/models/dipole/trained/cluster/type.raw"));
  CHECK(std::ssize(split(split(atomic, '\n')[1], ' ')) == 6 * std::ranges::count(types, '0'));

  CHECK(succeed(test_command("polar")).number("Polarizability  RMSE       ") > 0);
  CHECK(read("detail.out").starts_with("# data_pxx data_pxy "));
}

TEST_CASE_METHOD(Workspace, "test writes a density of states for each frame") {
  const Finished finished = succeed(test_command("dos") + " -a -n 1");
  CHECK(finished.number("Atomic DOS RMSE    ") > 0);
  double total = 0;
  for (const char* name : {"detail.dos.out.0", "detail.dos.out.1.0", "detail.dos.out.2.0"}) {
    const std::string text = read(name);
    const std::vector<std::string_view> lines = split(text, "\n", EmptyParts::drop);
    REQUIRE(lines.size() == 7);
    CHECK(lines[0].ends_with(" - 0: data_dos pred_dos"));
    for (const std::string_view line : std::span(lines).subspan(1)) {
      const std::vector<std::string_view> words = split(line, ' ');
      total += std::abs(std::stod(std::string(words[0])) - std::stod(std::string(words[1])));
    }
  }
  CHECK(finished.number("DOS MAE            ") == Catch::Approx(total / 18));
  CHECK(has("detail.ados.out.2.0"));
}

TEST_CASE_METHOD(Workspace, "an exported head keeps its selection, scale and statistics") {
  const auto [name, options, title] = GENERATE(table<std::string, std::string, std::string>(
      {{"polar", R"({"sel_type": [0, 2], "scale": [1, 2, 3]})", "Polarizability  RMSE  "},
       {"property", R"({"distinguish_types": false})", "PROPERTY RMSE"}}));
  Json input = read_config(source_path("configs") / (name + ".json"));
  input["model"]["fitting_net"].update(Json::parse(options));
  input["training"]["numb_steps"] = 2;
  write("configs/input.json", input.dump());
  succeed("ln -s " + shell_word(source_path("examples")) +
          " examples && deepwell train configs/input.json && deepwell freeze -o model.dp");
  const std::string test = "deepwell test --valid-data configs/input.json -m ";
  CHECK(succeed(test + "model.dp").number(title) == succeed(test + "model.ckpt").number(title));
}

}  // namespace
}  // namespace deepwell::testing
