#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators_all.hpp>
#include <cmath>
#include <nlohmann/json.hpp>

#include "deepwell/train/calibration.h"
#include "deepwell/train/trainer.h"
#include "support/numbers.h"
#include "support/potentials.h"

namespace deepwell {
namespace {

/// Lone atoms, and other frames if asked. Every input is constant, every label is zero, and no atom
/// has the third type.
System degenerate_system(const std::vector<Field>& inputs, const std::vector<Field>& labels,
                         bool only_lone) {
  Rng rng(1);
  System system{.frames = {{.types = {0}, .positions = {{0, 0, 0}}},
                           {.types = {1, 0}, .positions = {{0, 0, 0}, {0, 0, 20}}}}};
  if (!only_lone) {
    system.frames.push_back({.types = {0, 0, 0}, .positions = {{0, 0, 0}, {0, 0, 1}, {0, 0, 2}}});
    system.frames.push_back(testing::random_frame(rng, 3));
  }
  for (Frame& frame : system.frames) {
    const auto fill = [&](const Field& field, double value) {
      frame.fields[field.name].assign(field.width * (field.per_atom ? frame.size() : 1), value);
    };
    for (const Field& label : labels) fill(label, 0);
    for (const Field& input : inputs) fill(input, input.name.ends_with("param") ? 300.1 : 0);
  }
  return system;
}

void check_finite_gradients(const Json& model_settings, std::string_view loss, bool only_lone) {
  Json json = Json::parse(
      R"({"training": {"training_data": {"systems": ".", "batch_size": 4}, "numb_steps": 2, "seed": 1}})");
  json["learning_rate"] = {{"start_lr", 1e-3}, {"stop_lr", 1e-3}};
  json["model"] = model_settings;
  json["model"]["fitting_net"]["numb_fparam"] = 1;
  json["loss"] = Json::parse(loss);
  TrainingInput input;
  Options::read(json, [&](Options& options) { input.declare(options); });
  const std::unique_ptr<Model> model = input.model.build();
  const TrainingData data{
      {degenerate_system(model->input_fields(), Loss(input.loss, model->output()).fields(),
                         only_lone)},
      {}};
  calibrate(*model, data.training);
  Trainer trainer(*model, input, data, no_exchange());
  for (int step = 0; step < 2; ++step) {
    trainer.step();
    double largest = 0;
    for (const auto& [path, gradient] : trainer.gradients()) {
      INFO(path);
      const std::vector<double> values = gradient.to_vector();
      REQUIRE(std::ranges::all_of(values, [](double value) { return std::isfinite(value); }));
      for (const double value : values) largest = std::max(largest, std::abs(value));
    }
    CHECK((only_lone || largest > 0));
  }
}

TEST_CASE(
    "lone atoms, an unused element and a constant fparam give finite gradients under every loss") {
  const std::string all_terms = R"("start_pref_v": 1, "start_pref_ae": 1)";
  const std::string property =
      R"({"fitting_net": {"type": "property", "property_name": "gap", "task_dim": 2}})";
  const std::string spin = R"({"spin": {"use_spin": ["H"], "virtual_scale": 0.3}})";
  const auto [patch, loss] = GENERATE_REF(table<std::string, std::string>({
      {"{}",
       all_terms + R"(, "start_pref_pf": 1, "relative_f": 0.1, "enable_atom_ener_coeff": true)"},
      {"{}", all_terms + R"(, "loss_func": "mae", "start_pref_pf": 1)"},
      {"{}", all_terms + R"(, "loss_func": "mae", "f_use_norm": true)"},
      {"{}", all_terms + R"(, "use_huber": true)"},
      {"{}", all_terms + R"(, "use_huber": true, "f_use_norm": true)"},
      {spin, all_terms + R"(, "type": "ener_spin", "start_pref_fr": 1, "start_pref_fm": 1)"},
      {spin, R"("type": "ener_spin", "start_pref_fr": 1, "start_pref_fm": 1, "loss_func": "mae")"},
      {R"({"fitting_net": {"type": "dipole"}})",
       R"("type": "tensor", "pref": 1, "pref_atomic": 1)"},
      {R"({"fitting_net": {"type": "polar"}})", R"("type": "tensor", "pref": 1, "pref_atomic": 1)"},
      {R"({"fitting_net": {"type": "dos", "numb_dos": 3}})",
       R"("type": "dos", "start_pref_dos": 1, "start_pref_cdf": 1, "start_pref_ados": 1, "start_pref_acdf": 1)"},
      {property, R"("type": "property", "loss_func": "smooth_mae")"},
      {property, R"("type": "property", "loss_func": "mae")"},
      {property, R"("type": "property", "loss_func": "mse")"},
      {property, R"("type": "property", "loss_func": "rmse")"},
      {property, R"("type": "property", "loss_func": "mape")"},
  }));
  const bool only_lone = GENERATE(false, true);
  const std::string precision = GENERATE("float32", "float64");
  CAPTURE(patch, loss, only_lone, precision);
  Json settings = testing::model_cases().at("se_e2_a");
  settings.merge_patch(Json::parse(patch));
  settings["descriptor"]["precision"] = settings["fitting_net"]["precision"] = precision;
  check_finite_gradients(settings, "{" + loss + "}", only_lone);
}

TEST_CASE(
    "lone atoms, an unused element and a constant fparam give finite gradients in every model") {
  for (const auto& [name, given] : testing::model_cases().items()) {
    for (const bool only_lone : {false, true}) {
      CAPTURE(name, only_lone);
      Json settings = given;
      if (settings["descriptor"]["type"] != "hybrid")
        settings["descriptor"]["precision"] = "float32";
      check_finite_gradients(settings, R"({"start_pref_v": 1})", only_lone);
    }
  }
}

/// The errors in energy and force after each of some steps, on data whose atoms have these
/// energies.
std::vector<double> course_with_offsets(double of_oxygen, double of_hydrogen) {
  const std::unique_ptr<Model> teacher = testing::small_model(R"({"fitting_net": {"seed": 9}})");
  Evaluator evaluator(*teacher);
  Rng rng(1);
  TrainingData data{{System()}, {}};
  for (const int atoms : {4, 5, 6, 7, 9, 12}) {
    Frame& frame = data.training[0].frames.emplace_back(testing::random_frame(rng, atoms));
    Prediction label = evaluator(frame);
    for (const std::int32_t type : frame.types) label.energy += type == 0 ? of_oxygen : of_hydrogen;
    frame.fields = {{"energy", {label.energy}}, {"force", label.forces}};
  }
  const std::unique_ptr<Model> model =
      testing::small_settings(
          R"({"descriptor": {"precision": "float32"}, "fitting_net": {"precision": "float32"}})")
          .build();
  calibrate(*model, data.training);
  const TrainingInput input{
      .learning_rate = {.start_lr = 0.003, .stop_lr = 0.001, .decay_steps = 1},
      .training = {.training_data = {.batch_size = 6}, .numb_steps = 50, .seed = 1}};
  Trainer trainer(*model, input, data, no_exchange());
  std::vector<double> errors;
  while (trainer.steps_done() < trainer.total_steps()) {
    trainer.step();
    std::ranges::copy(trainer.errors().columns, std::back_inserter(errors));
  }
  return errors;
}

TEST_CASE("total energies near -350,000 eV train in float32 as shifted ones do") {
  // One step of float32 at that energy is 0.03 eV.
  CHECK(testing::max_difference(course_with_offsets(-120'000.123, -13.6),
                                course_with_offsets(0, 0)) < 1e-4);
}

TEST_CASE("refitted offsets cover an element, a ratio and labels that few frames have") {
  const std::unique_ptr<Model> model =
      testing::small_model(R"({"type_map": ["O", "H", "Au"], "descriptor": {"sel": [4, 4, 4]}})");
  Evaluator evaluator(*model);
  const std::vector<double> shifts{-2000, -13, -500'000};
  const auto labelled = [&](const std::vector<std::int32_t>& types) {
    Frame frame{.types = types};
    for (int atom = 0; atom < frame.size(); ++atom) frame.positions.push_back({1.5 * atom, 0, 0});
    double energy = evaluator(frame).energy;
    for (const std::int32_t type : types) energy += shifts[type];
    frame.fields["energy"] = {energy};
    return frame;
  };
  const Frame common = labelled({1, 0, 1});
  System system{.frames = std::vector(2000, common)};
  const bool most_lack_labels = GENERATE(false, true);
  for (Frame& frame : system.frames) {
    if (most_lack_labels) frame.fields.clear();
  }
  system.frames[1001] = common;
  system.frames[1002] = labelled({0, 1});
  system.frames[1003] = labelled({0, 2});

  std::vector<double> expected = model->offsets().to_vector();
  std::ranges::transform(expected, shifts, expected.begin(), std::plus());
  refit_offsets(*model, {&system, 1}, 1);
  CHECK(testing::max_difference(model->offsets().to_vector(), expected) < 1e-6);
}

}  // namespace
}  // namespace deepwell
