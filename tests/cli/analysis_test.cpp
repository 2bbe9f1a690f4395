#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>

#include "deepwell/datasets/npy.h"
#include "deepwell/datasets/systems.h"
#include "deepwell/datasets/text.h"
#include "deepwell/datasets/xyz_writer.h"
#include "deepwell/formats/model_file.h"
#include "deepwell/potential/evaluator.h"
#include "workspace.h"

namespace deepwell::testing {
namespace {

std::vector<Field> usual_labels() { return {energy_label(), force_label(), virial_label()}; }

/// It has a.dw and b.dw, which differ in their seeds, and few.xyz, with three frames of water.
struct TwoModels : Workspace {
  TwoModels() {
    for (const auto& [name, seed] : {std::pair("a", 1U), {"b", 4294967295U}}) {
      write_input("input.json", fmt::format(R"({{"model": {{"descriptor": {{"seed": {0}}},
          "fitting_net": {{"seed": {0}}}}}, "training": {{"seed": {0}, "numb_steps": 4}}}})",
                                            seed));
      succeed(fmt::format("deepwell train input.json && deepwell freeze -o {}", name));
    }
    apply_type_map(water, {"O", "H"});
    water.frames.resize(3);
    std::string text;
    for (const Frame& frame : water.frames)
      text += format_xyz(frame, water.type_map, usual_labels());
    write("few.xyz", text);
  }

  Prediction predict(const std::string& model, std::size_t frame) const {
    return Evaluator(*load_model(*this / model))(water.frames[frame]);
  }

  System water = read_systems(data("water/validation.xyz"), usual_labels())[0];
};

bool agrees(double printed, double exact) {
  return std::abs(printed - exact) <= 1e-5 * std::abs(exact);
}

TEST_CASE_METHOD(TwoModels,
                 "model-devi gives half the distance between two models, in dp's columns") {
  succeed("deepwell model-devi -m a b -s few.xyz -f 10 --atomic");
  const NumericArray table = datasets::parse_table(read("model_devi.out"));
  const std::int64_t atoms = water.frames[0].size();
  REQUIRE(table.shape == std::vector<std::int64_t>{3, 8 + atoms});
  const auto row = std::span(table.values).last(table.shape[1]);
  const Prediction a = predict("a.dw", 2), b = predict("b.dw", 2);
  const auto count = static_cast<double>(atoms);

  std::vector<double> forces, virials;
  double mean = 0, squares = 0;
  for (std::int64_t atom = 0; atom < atoms; ++atom) {
    const auto gap = [&](int axis) {
      return a.forces[3 * atom + axis] - b.forces[3 * atom + axis];
    };
    mean += forces.emplace_back(std::hypot(gap(0), gap(1), gap(2)) / 2) / count;
    CHECK(agrees(row[8 + atom], forces.back()));
  }
  for (int at = 0; at < 9; ++at)
    squares += std::pow(virials.emplace_back(std::abs(a.virial[at] - b.virial[at]) / 2 / count), 2);
  const std::array expected{20.0,
                            std::ranges::max(virials),
                            std::ranges::min(virials),
                            std::sqrt(squares / 9),
                            std::ranges::max(forces),
                            std::ranges::min(forces),
                            mean,
                            std::abs(a.energy - b.energy) / 2 / count};
  for (std::size_t column = 0; column < expected.size(); ++column) {
    CAPTURE(column);
    CHECK(agrees(row[column], expected[column]));
  }
  CHECK(mean > 1e-3);

  const std::string sample = read_file(shared_path("reference/cli/pytorch/model_devi-atomic.out"));
  CHECK(split(read("model_devi.out"), '\n')[1] == split(sample, '\n')[1]);
  succeed("deepwell model-devi -m a b -s few.xyz --atomic");
  CHECK(datasets::parse_table(read("model_devi.out")).shape[0] == 6);

  succeed("deepwell model-devi -m a a a -s few.xyz --relative 0 --relative_v 0 -o same.out");
  CHECK(std::ranges::count(datasets::parse_table(read("same.out")).values, 0) == 3 * 7 + 1);
  succeed("deepwell model-devi -m a -s few.xyz --real_error -o real.out");
  CHECK(agrees(datasets::parse_table(read("real.out")).values.back(),
               std::abs(a.energy - water.frames[2].fields.at("energy")[0]) / count));
  check_refused("deepwell model-devi -m a -s few.xyz", "nothing to deviate from");
}

TEST_CASE_METHOD(TwoModels, "label writes a model's predictions, and eval-desc its descriptors") {
  for (const char* output : {"taught", "taught.hdf5", "taught.xyz"}) {
    succeed(fmt::format("deepwell label -m a -s few.xyz -o {} --atomic", output));
    const Finished tested = succeed(fmt::format("deepwell test -m a -a -s {}", output));
    for (const char* title : {"Energy RMSE", "Force  RMSE", "Virial RMSE", "Atomic ener RMSE"})
      CHECK(tested.number(title) < 1e-12);
    check_refused(fmt::format("deepwell label -m b -s few.xyz -o {}", output), "exists already");
  }

  succeed(
      "cp -r taught again && mkdir both && mv taught again both && deepwell eval-desc -m a -s "
      "both");
  const NumericArray written = parse_npy(read("desc/taught.npy"));
  const std::unique_ptr<Model> model = load_model(*this / "a.dw");
  const std::vector<double> first =
      Evaluator(*model, Tables::never, {.descriptor = true})(water.frames[0])
          .fields.at("descriptor");
  REQUIRE(written.shape == std::vector<std::int64_t>{3, water.frames[0].size(), 64});
  succeed("deepwell eval-desc -m a -s both/again --dtype fp16");
  const NumericArray halves = parse_npy(read("desc/again.npy"));
  double exact = 0, rounded = 0;
  for (std::size_t at = 0; at < first.size(); ++at) {
    exact = std::max(exact, std::abs(written.values[at] - first[at]));
    rounded =
        std::max(rounded, std::abs(halves.values[at] - first[at]) / (1 + std::abs(first[at])));
  }
  CHECK(exact < 1e-8);
  CHECK(rounded < 1e-3);
}

TEST_CASE_METHOD(TwoModels, "report shows the errors of test, and names from files as text") {
  succeed("mv few.xyz '<img src=x>.xyz' && deepwell report -m a -s '<img src=x>.xyz'");
  const std::string page = read("report.html");
  const auto shows = [&](std::string_view text) { return page.find(text) != std::string::npos; };
  const Finished tested = succeed("deepwell test -m a -s '<img src=x>.xyz'");
  for (const char* title : {"Energy RMSE/Natoms", "Force  RMSE", "Virial RMSE/Natoms"}) {
    CHECK(shows(fmt::format("<td>{:.4g}</td>", tested.number(title))));
  }
  for (const char* part :
       {"<td>O</td>", "&#60;img src=x&#62;.xyz, frame 2", "<polyline", "<circle", ">validation<"})
    CHECK(shows(part));
  for (const char* part : {"<img", "<script", "http:", "https:", "nan"}) CHECK_FALSE(shows(part));
  check_refused("deepwell report -m a -s '<img src=x>.xyz' -c input.json", "not a learning curve");
}

TEST_CASE_METHOD(Workspace, "under --pt, the files have the names that DP-GEN fetches") {
  write_input("input.json");
  succeed("deepwell --pt train input.json && deepwell --pt train input.json --restart model.ckpt");
  const Finished compressed =
      succeed("deepwell --pt freeze && deepwell -b pytorch compress -s 0.01 -e 5 -f -1");
  CHECK(compressed.number("tables in force") < 1e-8);
  CHECK(succeed("deepwell --pt compress -t input.json").number("tables in force") > 0);
  CHECK(model_difference(*this / "frozen_model_compressed.pth", *this / "model.ckpt.pt") == 0);
  CHECK_FALSE(has("model.ckpt.dw"));

  succeed(
      "mkdir -p next/old && cp model.ckpt.pt next/old && cd next && deepwell --pt train "
      "../input.json --init-model old/model.ckpt");
  check_refused("deepwell freeze && deepwell show frozen_model",
                "may mean frozen_model.dw or frozen_model.pth");
}

TEST_CASE_METHOD(Workspace, "check names the file and frame of each planted fault") {
  System ethanol = read_systems(data("ethanol/train.xyz"), usual_labels())[0];
  const auto check = [&] {
    std::string text;
    for (const Frame& frame : ethanol.frames)
      text += format_xyz(frame, ethanol.type_map, usual_labels());
    write("data.xyz", text);
    return run("deepwell check data.xyz");
  };
  std::vector<Frame>& frames = ethanol.frames;
  frames.resize(100);
  const Finished clean = check();
  CHECK(clean.status == 0);
  for (const char* words : {"suggests: none", "other frames: none", "zero: none",
                            "Duplicates: none", "H    600 atoms in 100 frames"}) {
    CAPTURE(words, clean.log);
    CHECK(clean.says(words));
  }

  frames[3].fields["energy"][0] += 90;
  frames[4].fields["force"][0] = 300;
  frames[5].fields.erase("force");
  frames[6].positions[8] = frames[6].positions[7];
  frames[6].positions[8][0] += 0.25;
  frames[9] = frames[8];
  std::ranges::reverse(frames[9].positions);
  std::ranges::reverse(frames[9].types);
  frames[9].fields["energy"][0] += 0.125;
  const Finished planted = check();
  CHECK(planted.status == 0);
  for (const char* words :
       {"suggests: 1\n", "eV/atom  data.xyz, frame 3\n",
        "other frames: 1\n  300 eV/Å  data.xyz, frame 4\n", "an atom  data.xyz, frame 4\n",
        "missing in 1, first in data.xyz, frame 5", "0.250 Å", "frame 6, atoms 7 and 8",
        "frame 9 repeats data.xyz, frame 8, with an energy that differs by 0.125 eV"}) {
    CAPTURE(words, planted.log);
    CHECK(planted.says(words));
  }
  frames[6].positions[8] = frames[6].positions[7];
  CHECK(check().says("Unusable frames: 1\n  data.xyz, frame 6"));
  CHECK(check().status == 1);
}

TEST_CASE_METHOD(Workspace,
                 "convert finds the usual arrays by itself, and names what it leaves out") {
  write("in.xyz", R"(2
Properties=species:S:1:pos:R:3:magmoms:R:1:aparam:R:2 energy=-1 fparam="1 2 3" dipole="0 0 1" gap=2.5 name=x
O 0 0 0 0.5 1 2
H 1 0 0 0.25 3 4
)");
  CHECK(succeed("deepwell convert in.xyz plain").says("leaving out gap, magmoms, name"));
  CHECK(parse_npy(read("plain/set.000/aparam.npy")).values == std::vector<double>{1, 2, 3, 4});
  CHECK(has("plain/set.000/dipole.npy"));
  succeed("deepwell convert in.xyz full --format raw --keep gap --keep-atomic magmoms -t H O");
  CHECK(read("full/magmoms.raw") == "0.5 0.25\n");
  CHECK(read("full/type.raw") == "1\n0\n");
  CHECK(succeed("deepwell convert full back.xyz --keep gap")
            .says("[aparam, dipole, energy, fparam, gap]"));
  check_refused("rm full/type_map.raw && deepwell convert full nameless.xyz",
                "needs the names of the elements");
  CHECK_FALSE(has("nameless.xyz"));
}

}  // namespace
}  // namespace deepwell::testing
