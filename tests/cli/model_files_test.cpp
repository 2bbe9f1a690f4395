#include <catch2/catch_test_macros.hpp>

#include "workspace.h"

namespace deepwell::testing {
namespace {

TEST_CASE_METHOD(Workspace, "convert-backend goes through every format and loses nothing") {
  succeed("deepwell convert-backend " + reference("dpa2/model.pt") + " a.yaml");
  succeed("deepwell convert-backend a.yaml b.dw && deepwell freeze -c b.dw -o c.dp");
  CHECK(read("c.dp").starts_with("\x89HDF"));
  CHECK(model_difference(*this / "c.dp", reference("dpa2/model.dp")) == 0);
  check_refused("deepwell convert-backend c.dp d.pth", "dp convert-backend model.dp d.pth");
  check_refused("deepwell convert-backend c.dp ./c.dp", "would replace");
  CHECK_FALSE(has("d.pth"));
}

TEST_CASE_METHOD(Workspace, "a multi-task model needs a head, and show lists them") {
  const std::string model = reference("dpa3_multitask/model.pt");
  const std::string test =
      fmt::format("deepwell test -m {} -s {}", model, reference("dpa3_multitask/expected/second"));
  check_refused(test, "choose one with --head: first, second");
  check_refused(test + " --head third", "no head 'third', but first, second");
  CHECK(succeed(test + " --head Second").number("Force  RMSE") < 1e-10);
  CHECK(succeed(test + " --head first").number("Force  RMSE") > 1e-4);
  check_refused("deepwell show --head first " + reference("dpa3/model.pt"),
                "not a multi-task model");

  const Finished shown = succeed("deepwell show " + model);
  CHECK(shown.says(R"(Available model branches are ["first","second"])"));
  CHECK(shown.says(R"(The type_map is ["O","H"])"));
  CHECK(shown.says(R"(The descriptor parameter is {"type":"dpa3")"));
  // 8 x 6 + 6, 6 x 6 + 6 + 6 and 6 + 1.
  CHECK(shown.number("Parameters in fitting-net") == 109);
  CHECK_FALSE(succeed("deepwell show " + model + " type-map").says("descriptor"));
}

TEST_CASE_METHOD(Workspace, "a DPA-1 with a mean is exported only if it came from DeePMD-kit") {
  constexpr std::string_view kWarning = "depend on the order of the atoms";
  CHECK(succeed("deepwell convert-backend " + reference("dpa1/model.dp") + " theirs.dp")
            .says(kWarning));

  const auto train_with = [&](bool set_davg_zero) {
    write_input("input.json", fmt::format(R"({{"model": {{"descriptor": {{"type": "se_atten",
        "attn_layer": 0, "sel": "auto", "set_davg_zero": {}}}}}}})",
                                          set_davg_zero));
    succeed("deepwell train input.json");
    CHECK_FALSE(succeed("deepwell freeze").says(kWarning));
  };
  train_with(false);
  check_refused("deepwell convert-backend frozen_model.dw ours.dp",
                "DeePMD-kit would give other numbers");
  CHECK_FALSE(has("ours.dp"));
  train_with(true);
  succeed("deepwell convert-backend frozen_model.dw ours.dp");
}

TEST_CASE_METHOD(Workspace, "a checkpoint of PyTorch starts a run with its own input") {
  for (const std::string name : {"se_atten_v2", "dpa2", "dpa3"}) {
    succeed(fmt::format("deepwell train {} --init-model {}", reference(name + "/input.json"),
                        reference(name + "/model.pt")));
    CHECK(succeed("deepwell test -m model.ckpt.dw -s " + reference(name + "/trained"))
              .number("Force  RMSE") < 1e-8);
  }
}

TEST_CASE_METHOD(Workspace, "only a list that is meant to hold all neighbours can be too short") {
  const auto with_slots = [&](int edges, int angles) {
    write_input("input.json", fmt::format(R"({{"model": {{"descriptor": {{"type": "dpa3",
        "sel": null, "rcut": null, "rcut_smth": null, "neuron": null, "axis_neuron": null,
        "type_one_side": null,
        "repflow": {{"e_sel": {}, "e_rcut": 4, "e_rcut_smth": 3, "a_sel": {}, "a_rcut": 3,
                     "a_rcut_smth": 2, "nlayers": 1, "n_dim": 4, "e_dim": 4, "a_dim": 2}}}}}}}})",
                                          edges, angles));
  };
  with_slots(60, 3);
  CHECK_FALSE(succeed("deepwell train input.json").says("dropped"));
  with_slots(10, 3);
  check_refused("deepwell train input.json", "sel is [10], but the training data needs");
  check_refused("deepwell train input.json --skip-neighbor-stat",
                "neighbours within 4 Å, but sel is 10");
}

}  // namespace
}  // namespace deepwell::testing
