#include <catch2/catch_test_macros.hpp>

#include "cli/workspace.h"
#include "deepwell/formats/config_file.h"
#include "support/shell.h"

namespace deepwell::testing {
namespace {

constexpr std::string_view kBlend =
    R"({"model": {"use_srtab": "table.txt", "sw_rmin": 0.8, "sw_rmax": 1.2}})";

TEST_CASE("a table is found beside the input, and a restart does not need it") {
  const Workspace workspace;
  workspace.succeed("mkdir inputs");
  workspace.write_input("inputs/input.json", kBlend);
  workspace.check_refused("deepwell train inputs/input.json", "table.txt");
  workspace.write("inputs/table.txt", "0.5 8 4 2\n1.0 2 1 0.5\n1.5 0 0 0\n");
  workspace.succeed(
      "deepwell train inputs/input.json && mv model.ckpt-12.dw whole.dw && rm inputs/table.txt && "
      "deepwell train inputs/input.json --restart model.ckpt-8.dw");
  CHECK(model_difference(workspace / "whole.dw", workspace / "model.ckpt-12.dw") == 0);
  workspace.check_refused("deepwell convert-backend whole.dw whole.dp", "embed the types");
}

TEST_CASE("tables read alike however they were saved, and a broken line is named") {
  const Workspace workspace;
  workspace.write_input("input.json", kBlend);
  workspace.write("table.txt", "0.5 8 4 2\n1.0 2 1 0.5\n1.5 0 0 0\n");
  workspace.succeed("deepwell train input.json && mv model.ckpt-12.dw plain.dw");
  workspace.write("table.txt",
                  "\xEF\xBB\xBF# r\r\n 5.0D-01\t8 4 +2 # first\r\n\r\n1 2 1 .5\r\n1.5e0 0 0 0");
  workspace.succeed("deepwell train input.json");
  CHECK(model_difference(workspace / "plain.dw", workspace / "model.ckpt-12.dw") == 0);
  workspace.write("table.txt", "0.5 8 4 2\n1.0 2 1\n");
  workspace.check_refused("deepwell train input.json", "table.txt: line 2");
  workspace.write("table.txt", "");
  workspace.check_refused("deepwell train input.json", "at least 2 rows");
}

TEST_CASE("a spin model trains with an automatic sel, and is tested on the atoms that have spin") {
  const Workspace workspace;
  const Path folder = shared_path("reference/models/spin");
  Json input = read_config(folder / "input.json");
  input["model"]["descriptor"]["sel"] = "auto";
  input["training"]["training_data"]["systems"] = folder / "train";
  workspace.write("input.json", input.dump());
  workspace.succeed("deepwell train input.json");
  CHECK(workspace.read("lcurve.out").find("rmse_fm") != std::string::npos);

  const Finished tested = workspace.succeed(fmt::format("deepwell test -m {} -s {} -d out",
                                                        shell_word(folder / "model.dp"),
                                                        shell_word(folder / "expected")));
  CHECK(tested.number("Force atom RMSE") < 1e-8);
  CHECK(tested.number("Force spin RMSE") < 1e-8);
  CHECK(workspace.read("out.fm.out").size() < workspace.read("out.fr.out").size());
}

}  // namespace
}  // namespace deepwell::testing
