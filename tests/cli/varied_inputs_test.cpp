// The kinds of hard input, varied and combined at random. The labels are a model's predictions for
// plain frames, plus known errors. Whatever is then done to the frames, the errors must come back.

#include <algorithm>
#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators_all.hpp>
#include <cmath>
#include <functional>

#include "cli/columns.h"
#include "cli/disguises.h"
#include "cli/workspace.h"
#include "deepwell/formats/model_file.h"
#include "deepwell/potential/evaluator.h"
#include "support/potentials.h"

namespace deepwell::testing {
namespace {

/// With room for all neighbours: among equally far ones, rounding would choose which to drop.
constexpr std::array kVariedModels{
    R"({"descriptor": {"sel": [90, 90]}})",
    R"({"descriptor": {"type": "se_atten_v2", "sel": 150, "attn": 4, "attn_layer": 1}})",
    R"({"descriptor": {"type": "dpa3", "sel": null, "rcut": null, "rcut_smth": null, "neuron": null,
        "axis_neuron": null, "repflow": {"e_sel": 150, "e_rcut": 4, "e_rcut_smth": 3, "a_sel": 60,
        "a_rcut": 2.5, "a_rcut_smth": 2, "n_dim": 8, "e_dim": 4, "a_dim": 4, "nlayers": 2,
        "axis_neuron": 2, "smooth_edge_update": true}}})"};

constexpr double kEnergyError = 0.003;  // eV per atom
constexpr double kForceError = 0.02;    // eV/Å
constexpr double kVirialError = 0.01;   // eV per atom

struct VariedData : Workspace {
  explicit VariedData(int seed)
      : rng(seed),
        model(small_model(kVariedModels.at(seed % kVariedModels.size()))),
        evaluator(*model) {
    export_model(*this / "model.dw", *model);
    write("input.json", R"({  // The model stays as it is.
      "model": {}, "learning_rate": {"start_lr": 1e-30, "stop_lr": 1e-30},
      "loss": {"start_pref_v": 1, "limit_pref_v": 1},
      "training": {"training_data": {"systems": "données 1", "batch_size": "mixed:30"}, "numb_steps": 1, "seed": 1}})");
  }

  /// From a lone atom to a dense crystal, periodic along that many axes.
  Frame hard_frame(int periodic_axes) {
    Frame frame = random_frame(rng, 1 + static_cast<int>(rng.below(6)));
    const double scale = rng.uniform(0.55, 1.6);
    for (const std::span<Vector3> vectors :
         {std::span(frame.positions), std::span<Vector3>(frame.cell.vectors)}) {
      for (Vector3& vector : vectors)
        vector = {scale * vector[0], scale * vector[1], scale * vector[2]};
    }
    Frame plain = frame;  // Vacuum stands for each open direction.
    for (int axis = periodic_axes; axis < 3; ++axis) {
      frame.cell.periodic[axis] = false;
      for (double& entry : plain.cell.vectors[axis]) entry *= 10;
    }
    const Prediction predicted = evaluator(plain);
    const auto atoms = static_cast<double>(frame.size());
    const auto label = [&](const std::string& name, double error) {
      for (double& value : frame.fields[name] = predicted.fields.at(name)) value += error;
    };
    label("force", kForceError);
    // The first frame has all labels.
    if (frames == 0 || rng.below(4) > 0) label("energy", kEnergyError * atoms);
    if (frames == 0 || (periodic_axes > 0 && rng.below(2) > 0))
      label("virial", kVirialError * atoms);
    ++frames;
    energies += frame.fields.contains("energy") ? 1 : 0;
    disguise(frame, rng);
    return frame;
  }

  std::vector<std::string> commands() const {
    return {"deepwell test -m model.dw -s 'données 1'",
            "deepwell model-devi -m model.dw --real_error -s 'données 1'",
            "deepwell train input.json -i model.dw --use-pretrain-script"};
  }

  Rng rng;
  std::unique_ptr<Model> model;
  Evaluator evaluator;
  int frames = 0, energies = 0;  // Made so far.
};

TEST_CASE("varied and combined hard inputs give the errors that were planted") {
  const int seed = GENERATE(range(0, 12));
  CAPTURE(seed);
  VariedData varied(seed);
  const std::vector<std::string>& names = varied.model->types().names;
  for (int system = 0; system < 3; ++system) {
    const bool is_xyz = seed % 2 == 0;
    std::vector<Frame> frames;
    frames.reserve(4);
    for (int frame = 0; frame < 4; ++frame)
      frames.push_back(varied.hard_frame(is_xyz ? 3 - frame : system == 1 ? 0 : 3));
    const Path path = fmt::format("données 1/run #{}", system);
    if (is_xyz) varied.write(path.string() + ".xyz", xyz_as_saved(frames, names, varied.rng));
    if (!is_xyz) write_deepmd_as_saved(varied, path, frames, names, varied.rng);
  }
  const auto planted = [](double error) { return Catch::Approx(error).epsilon(1e-6); };

  const Finished tested = varied.succeed(varied.commands()[0]);
  CHECK(tested.number("Energy RMSE/Natoms") == planted(kEnergyError));
  CHECK(tested.number("Force  RMSE") == planted(kForceError));
  CHECK(tested.number("Virial RMSE/Natoms") == planted(kVirialError));

  varied.succeed(varied.commands()[1]);
  const auto deviations = columns_of(varied.read("model_devi.out"));
  CHECK(std::ssize(deviations.at("step")) == varied.frames);
  for (const double largest : deviations.at("max_devi_f"))
    CHECK(largest == planted(std::sqrt(3) * kForceError));
  CHECK(std::ranges::count_if(deviations.at("devi_e"),
                              [](double error) { return !std::isnan(error); }) == varied.energies);

  varied.succeed(varied.commands()[2]);
  const auto curve = columns_of(varied.read("lcurve.out"));
  CHECK(curve.at("rmse_e_trn")[0] == planted(kEnergyError));
  CHECK(curve.at("rmse_f_trn")[0] == planted(kForceError));
  CHECK(curve.at("rmse_v_trn")[0] == planted(kVirialError));
}

TEST_CASE("a fault in one of many frames is refused with its frame, by every command") {
  const int seed = GENERATE(range(0, 10));
  CAPTURE(seed);
  VariedData varied(seed);
  std::vector<Frame> frames;
  frames.reserve(5);
  for (int frame = 0; frame < 5; ++frame) frames.push_back(varied.hard_frame(3));
  const std::int64_t place = varied.rng.below(5);
  Frame& frame = frames[place];
  auto& vectors = frame.cell.vectors;
  frame.fields.erase("virial");  // A stress would need the cell to have a volume.
  const std::array<std::pair<std::string, std::function<void()>>, 5> faults{{
      {"Zr", [&] { frame.types.back() = 2; }},
      {"finite", [&] { frame.fields["force"].back() = NAN; }},
      {"zero", [&] { vectors[varied.rng.below(3)] = {}; }},
      {"flat",
       [&] {
         vectors[2] = {vectors[0][0] - vectors[1][0], vectors[0][1] - vectors[1][1],
                       vectors[0][2] - vectors[1][2] + 1e-3};
       }},
      {"coincide",
       [&] {
         const Vector3 first = frame.positions[0];
         frame.types.push_back(0);
         frame.positions.push_back(
             {first[0] + vectors[1][0], first[1] + vectors[1][1], first[2] + vectors[1][2]});
         frame.fields["force"].resize(3 * frame.size());
       }},
  }};
  const auto& [cause, plant] = faults.at(seed / 2);
  plant();
  const std::vector<std::string> names{"O", "H", "Zr"};
  if (seed % 2 == 0) varied.write("données 1/a.xyz", xyz_as_saved(frames, names, varied.rng));
  if (seed % 2 == 1) write_deepmd_as_saved(varied, "données 1/a", frames, names, varied.rng);

  for (const std::string& command : varied.commands()) {
    varied.check_refused(command, cause);
    varied.check_refused(command, seed % 2 == 0 ? fmt::format("a.xyz, frame {}", place)
                                                : fmt::format("a/set.{:03}, frame 0", place));
  }
}

}  // namespace
}  // namespace deepwell::testing
