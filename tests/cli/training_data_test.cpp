// What `train` makes of real, incomplete, crowded and many-part data.

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>

#include "cli/columns.h"
#include "cli/workspace.h"
#include "deepwell/formats/json_text.h"
#include "support/shell.h"

namespace deepwell::testing {
namespace {

int times_said(const Finished& finished, std::string_view words) {
  int count = 0;
  for (auto at = finished.log.find(words); at != std::string::npos;
       at = finished.log.find(words, at + 1))
    ++count;
  return count;
}

/// Trains on these frames alone.
std::string training_on(const std::string& location, std::string_view patch = "{}") {
  Json input = Json::parse(patch);
  input["training"]["training_data"]["systems"] = location;
  input["training"]["validation_data"] = nullptr;
  return input.dump();
}

/// O and H, 1 Å apart, in a box.
std::string hydroxyl(std::string_view keys, std::string_view force_column = "forces") {
  return fmt::format(
      "2\nLattice=\"9 0 0 0 9 0 0 0 9\" Properties=species:S:1:pos:R:3:{}:R:3 {}\nO 0 0 0 1 0 0\nH "
      "1 0 0 -1 0 0\n",
      force_column, keys);
}

TEST_CASE_METHOD(Workspace, "the published data sets train as they are, in float32") {
  const std::string name = GENERATE("acetylacetone", "carbon", "gold-compounds",
                                    "high-entropy-alloys", "lead-telluride");
  CAPTURE(name);
  const std::string file = shared_path("datasets") / (name + ".xyz");
  write_input("input.json", training_on(file, R"({
    "model": {"type_map": null, "fitting_net": {"precision": "float32"},
              "descriptor": {"type": "se_atten_v2", "attn_layer": 0, "axis_neuron": 4, "precision": "float32"}},
    "training": {"training_data": {"batch_size": "auto:64"}, "numb_steps": 0, "disp_freq": 10}})"));
  const std::string test = " && deepwell test -m model.ckpt -n 25 -s " + shell_word(file);
  const auto loss = [](const Finished& tested) {
    return std::hypot(tested.number("Energy RMSE/Natoms"), tested.number("Force  RMSE"));
  };
  const double before = loss(succeed("deepwell train input.json" + test));
  const Finished trained = succeed(
      R"(sed -i 's/"numb_steps": 0/"numb_steps": 60/' input.json && deepwell train input.json)" +
      test);
  CHECK(loss(trained) < before);
  CHECK(trained.number("Energy RMSE/Natoms") < 1);  // Of up to 30,000 eV.
}

TEST_CASE_METHOD(
    Workspace,
    "a weight on a label that frames lack is reported, and refused for energy and force") {
  write_input("input.json", training_on("data.xyz"));
  write("data.xyz", hydroxyl("dft_e=-7"));
  check_refused("deepwell train input.json",
                "no training frame has the label 'energy'. The files also hold: dft_e");
  write("data.xyz", hydroxyl("energy=-7", "gradients"));
  check_refused("deepwell train input.json",
                "no training frame has the label 'force'. The files also hold: gradients");

  write("data.xyz",
        hydroxyl("energy=-7") + hydroxyl("energy=-7", "gradients") + hydroxyl("energy=-7"));
  const Finished finished = succeed("deepwell train input.json");
  CHECK(finished.says("WARNING 1 of 3 training frames lack the label 'force'"));
  CHECK(finished.says(
      "WARNING loss.start_pref_v asks for it, but no training frame has the label 'virial'"));
  CHECK(std::isnan(columns_of(read("lcurve.out")).at("rmse_v_trn").back()));
}

TEST_CASE_METHOD(Workspace, "an element that no frame with an energy has is reported") {
  write_input("input.json",
              training_on("data.xyz", R"({"model": {"type_map": ["O", "Cu", "H", "Ar"]}})"));
  write("data.xyz",
        hydroxyl("energy=-7") + "1\nProperties=species:S:1:pos:R:3:forces:R:3\nAr 0 0 0 0 0 0\n");
  CHECK(succeed("deepwell train input.json").says("'energy' has atoms of [Cu, Ar]"));
}

TEST_CASE_METHOD(Workspace,
                 "too small a sel stops a new model, and the number that it gives suffices") {
  const std::string descriptor = GENERATE(
      R"("type": "se_e2_a", "sel": [1, SEL])", R"("type": "se_atten_v2", "sel": SEL)",
      R"("type": "hybrid", "rcut": null, "neuron": null, "seed": null, "list": [
          {"type": "se_e2_r", "sel": [9, 9], "rcut": 5}, {"type": "se_e3", "sel": [1, SEL], "rcut": 4}])",
      R"("type": "dpa3", "rcut": null, "neuron": null, "repflow": {"e_sel": SEL, "e_rcut": 4, "e_rcut_smth": 3,
          "a_sel": 1, "a_rcut": 3, "a_rcut_smth": 2, "nlayers": 1, "n_dim": 8, "e_dim": 4, "a_dim": 4})");
  CAPTURE(descriptor);
  const auto with_sel = [&](const char* sel) {
    const std::string keys = std::string(descriptor).replace(descriptor.find("SEL"), 3, sel);
    write_input(
        "input.json",
        training_on("data.xyz", fmt::format(R"({{"model": {{"descriptor": {{{}}}}}}})", keys)));
  };
  write("data.xyz", hydroxyl("energy=-7") + "4\nenergy=-9\nO 0 0 0\nH 1 0 0\nH 0 1 0\nH 0 0 1\n");
  with_sel("2");
  check_refused("deepwell train input.json", "3] within 4");
  with_sel("3");
  CHECK_FALSE(succeed("deepwell train input.json").says("dropped"));
}

TEST_CASE_METHOD(Workspace,
                 "a model from a file keeps its truncation, and each command says so once") {
  write_input("new.json",
              R"({"model": {"truncate_neighbors": true, "descriptor": {"sel": [4, 4]}}})");
  write_input("input.json", R"({"model": {"descriptor": {"sel": [4, 4]}},
      "validating": {"full_validation": true, "validation_freq": 6}})");
  write_input("idle.json", R"({"model": {"descriptor": {"sel": [4, 4]}},
      "training": {"numb_steps": 0, "validation_data": null}})");
  for (const char* command :
       {"train new.json && deepwell freeze -o old.dw", "test -m old.dw --valid-data input.json",
        "train input.json -i old.dw", "train input.json -i old.dw --skip-neighbor-stat",
        "train input.json --restart model.ckpt-4", "train input.json --finetune old.dw",
        "train idle.json -i old.dw"}) {
    CAPTURE(command);
    CHECK(times_said(succeed(std::string("deepwell ") + command), "The farthest are dropped") == 1);
  }
}

TEST_CASE_METHOD(Workspace, "there may be more systems than open files") {
  std::string frames;
  for (int atoms = 1; atoms <= 10; ++atoms) {
    for (int oxygens = 0; oxygens <= atoms; ++oxygens) {
      frames += fmt::format("{}\nenergy=-1 Properties=species:S:1:pos:R:3:forces:R:3\n", atoms);
      for (int atom = 0; atom < atoms; ++atom)
        frames += fmt::format("{} {} 0 0 0 0 0\n", atom < oxygens ? "O" : "H", atom);
    }
  }
  write("all.xyz", frames);
  for (const std::string location : {"folders", "groups.hdf5"}) {
    write_input("input.json", training_on(location));
    const Finished finished =
        succeed(fmt::format("ulimit -n 32 && deepwell convert all.xyz {0} && deepwell train "
                            "input.json && deepwell test -m model.ckpt -d detail -s {0}",
                            location));
    CHECK(finished.number("number of systems") == 65);
  }
}

TEST_CASE_METHOD(Workspace, "data is found beside the input, whatever its name holds") {
  write("my runs/été #2/OH.xyz", hydroxyl("energy=-7"));
  write_input("my runs/input.json", training_on("été #2"));
  write("my runs/list.txt", "\xEF\xBB\xBF\r\n été #2/OH.xyz \rété #2\r\n");
  CHECK(succeed("deepwell train 'my runs/input.json' && deepwell test -m model.ckpt -f 'my "
                "runs/list.txt'")
            .number("number of systems") == 2);
}

TEST_CASE_METHOD(Workspace, "an input beyond a limit is refused with the limit") {
  const auto check = [&](const Json& patch, std::string_view words) {
    write_input("input.json", patch.dump());
    check_refused("deepwell train input.json", words);
  };
  const auto setting = [](const char* pointer, Json value) {
    Json patch;
    patch[Json::json_pointer(pointer)] = std::move(value);
    return patch;
  };
  check(setting("/model/fitting_net/neuron", std::vector(256, 4096)), "the limit is 1000000000");
  check(setting("/training/validation_data/numb_btch", 1e12), "between 1 and 100000");
  check(setting("/training/training_data/batch_size", "mixed:10000000"), "at most 100000 frames");
  std::vector<std::string> names{"O", "H"};
  while (names.size() < 2000) names.push_back(fmt::format("X{}", names.size()));
  check(setting("/model/type_map", names), "more than 1024 types");
  Json tasks;
  for (const std::string& name : names) tasks[name] = Json::object();
  check(setting("/model/model_dict", tasks), "at most 1024 tasks");
}

}  // namespace
}  // namespace deepwell::testing
