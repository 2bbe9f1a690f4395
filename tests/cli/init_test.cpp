#include <catch2/catch_test_macros.hpp>

#include "cli/workspace.h"
#include "deepwell/formats/config_file.h"

namespace deepwell::testing {
namespace {

TEST_CASE_METHOD(Workspace, "init writes an input that learns quickly, and replaces none") {
  const std::string init = "deepwell init " + data("ethanol/train.xyz") + " --validation " +
                           data("ethanol/validation.xyz");
  succeed(init + " --steps 200 --rcut 4");
  const Json input = read_config(*this / "input.json");
  CHECK(input["model"]["type_map"].size() == 3);
  CHECK(input["loss"]["start_pref_v"] == 0);
  succeed("deepwell train input.json");
  // The forces themselves are about 1 eV/Å.
  CHECK(succeed("deepwell test -m model.ckpt.dw --valid-data input.json").number("Force  RMSE") <
        0.3);

  check_refused(init, "input.json");
  CHECK(read_config(*this / "input.json") == input);
  check_refused(init + " -o other.json --rcut 0.2", "rcut");
  CHECK_FALSE(has("other.json"));
}

TEST_CASE_METHOD(Workspace, "init follows the data's elements and labels, from any folder") {
  const std::string atoms = "H 0 0 0\nC 1 0 0\nN 0 1.5 0\nO 0 0 1.5\nF 2 1 0\n";
  write("no \"forces\".xyz", "5\nenergy=-3\n" + atoms);
  succeed("mkdir run && deepwell init 'no \"forces\".xyz' --steps 2 -o run/input.json");
  CHECK(read_config(*this / "run/input.json")["model"]["descriptor"]["type"] == "se_atten_v2");
  succeed("cd run && deepwell train input.json");

  write("hot.xyz", "5\nenergy=-3 fparam=900\n" + atoms);
  check_refused("deepwell init hot.xyz", "has fparam");
  succeed("deepwell convert no*.xyz all/first && cp -r all/first all/second");
  check_refused("deepwell init all --validation ./all/second/", "also in the training data");
  write("bare.xyz", "5\n\n" + atoms);
  check_refused("deepwell init bare.xyz", "no frame of the data has an energy");
  check_refused("deepwell init no*.xyz -t H C", "is not in the type map");
}

}  // namespace
}  // namespace deepwell::testing
