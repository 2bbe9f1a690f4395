#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>

#include "deepwell/formats/deepmd/convert.h"
#include "deepwell/formats/model_file.h"
#include "support/dpa4.h"
#include "support/errors.h"
#include "support/files.h"

namespace deepwell::deepmd {
namespace {

void check_same_state(Model& found, Model& expected) {
  const State state = state_of(found);
  REQUIRE(state.size() == state_of(expected).size());
  for (const auto& [path, array] : state_of(expected)) CHECK(identical(array, state.at(path)));
}

TEST_CASE("a DPA-4 comes back from a .dp file as it was") {
  const std::unique_ptr<Model> model =
      testing::random_dpa4(GENERATE(from_range(testing::kDpa4Variants)));
  const testing::ScratchFolder scratch;
  export_model(scratch / "model.dp", *model);
  check_same_state(*load_model(scratch / "model.dp"), *model);
}

TEST_CASE("the wrapper that PyTorch puts around a DPA-4 is read, unless it adds a feature") {
  const std::unique_ptr<Model> model = testing::random_dpa4();
  Tree tree = deepmd::export_model(*model);
  Json inner = tree.root["model"];
  inner.update({{"@version", 3}, {"type", "sezm_atomic"}, {"active_mode", "ener"}});
  tree.root["model"] = {{"@class", "Model"},       {"@version", 1},
                        {"type", "SeZM"},          {"atomic_model", inner},
                        {"bridging_r_inner", 0.5}, {"bridging_method", "NONE"},
                        {"lora", nullptr}};
  check_same_state(*import_model(tree), *model);

  const auto import_with = [&](const std::string& pointer, const Json& value) {
    Tree changed = tree;
    changed.root["model"][Json::json_pointer(pointer)] = value;
    return import_model(changed);
  };
  CHECK_FAILS(import_with("/bridging_method", "ZBL"), "bridging_method");
  CHECK_FAILS(import_with("/lora/rank", 4), "lora");
  CHECK_FAILS(import_with("/atomic_model/active_mode", "dens"), "active_mode");
  CHECK_FAILS(import_with("/atomic_model/descriptor/@version", 1), "version 1.0 of DPA-4");
  CHECK_FAILS(import_with("/atomic_model/descriptor/config/so2_norm", true), "so2_norm");
  CHECK_FAILS(import_with("/atomic_model/descriptor/config/use_spin", {true, false}), "use_spin");
}

TEST_CASE("a compiled .pt2 is refused, with what to give instead") {
  const testing::ScratchFolder scratch;
  export_model(scratch / "model.pt2", *testing::random_dpa4());
  CHECK_FAILS(load_model(scratch / "model.pt2"), "Give the .pt checkpoint");
}

}  // namespace
}  // namespace deepwell::deepmd
