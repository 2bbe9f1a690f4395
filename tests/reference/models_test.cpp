#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cmath>

#include "deepwell/datasets/systems.h"
#include "deepwell/datasets/text.h"
#include "deepwell/formats/config_file.h"
#include "deepwell/formats/deepmd/convert.h"
#include "deepwell/formats/model_file.h"
#include "deepwell/potential/atomic/pair_spline.h"
#include "deepwell/potential/evaluator.h"
#include "deepwell/train/trainer.h"
#include "support/files.h"
#include "support/instruction_sets.h"
#include "support/numbers.h"

namespace deepwell {
namespace {

using testing::max_difference;

double tolerance(Tables tables) { return tables == Tables::never ? 1e-10 : 1e-8; }

std::vector<System> read_for(const Model& model, const Path& folder, std::vector<Field> fields) {
  for (const Field& field : model.input_fields()) fields.push_back(field);
  std::vector<System> systems = read_systems(folder, fields);
  for (System& system : systems) apply_type_map(system, model.settings().type_map);
  return systems;
}

/// All that the case has labels for.
Extras extras_in(const Path& folder) {
  return {.atom_virial = std::filesystem::exists(folder / "thin/set.000/atom_virial.npy"),
          .descriptor = std::filesystem::exists(folder / "thin/set.000/descriptor.npy")};
}

/// What a case allows once it has taken a step, if DeePMD-kit's optimizer works in 16 bits.
struct Rounding {
  double energy = 0, force = 0, share_of_loss = 0;
};

void check_predictions(const Model& model, const Path& folder, Tables tables, Extras extras = {},
                       const Rounding& rounding = {}) {
  Evaluator evaluator(model, tables, extras);
  const std::vector<System> systems = read_for(model, folder, evaluator.fields());
  REQUIRE(systems.size() == 3);
  for (const System& system : systems) {
    const std::vector<Prediction> predictions = evaluator(system.frames);
    for (std::size_t index = 0; index < predictions.size(); ++index) {
      const Frame& frame = system.frames[index];
      for (const auto& [name, predicted] : predictions[index].fields) {
        INFO(frame.origin << ": " << name);
        const double rounded =
            name == "force" || name == "virial" ? rounding.force : rounding.energy;
        CHECK(max_difference(predicted, frame.fields.at(name)) <
              std::max(tolerance(tables), rounded));
      }
    }
  }
}

double norm(const State& gradients) {
  double squares = 0;
  for (const auto& [path, gradient] : gradients) {
    for (const double value : gradient.to_vector()) squares += value * value;
  }
  return std::sqrt(squares);
}

void check_same(Model& found, Model& expected) {
  const State state = state_of(found);
  REQUIRE(state.size() == state_of(expected).size());
  for (const auto& [path, array] : state_of(expected)) {
    INFO(path);
    CHECK(identical(array, state.at(path)));
  }
}

/// The files beside model.dp, and what we export, hold the same model.
void check_other_forms(Model& model, const Path& folder) {
  const testing::ScratchFolder scratch;
  std::vector<Path> files{scratch / "export.dp", scratch / "export.yaml", scratch / "export.dw"};
  for (const Path& file : files) export_model(file, model);
  for (const char* name : {"model.pt", "model.yaml"}) {
    if (std::filesystem::exists(folder / name)) files.push_back(folder / name);
  }
  for (const Path& file : files) {
    CAPTURE(file);
    const std::unique_ptr<Model> other = load_model(file);
    check_same(*other, model);
    check_predictions(*other, folder / "expected", Tables::never);
  }
}

void check_steps(Model& model, const Json& config, const Path& folder, const Path& gradient_file,
                 Tables tables, const Rounding& rounding = {}) {
  TrainingInput input;
  Options::read(config, [&](Options& options) { input.declare(options); });
  input.training.tables = tables;
  const TrainingData data{
      read_for(model, folder / "train", Loss(input.loss, model.output()).fields()), {}};
  Exchange alone;
  Trainer trainer(model, input, data, alone);
  for (const Json& expected : read_config(folder / "steps.json")) {
    trainer.step();
    CAPTURE(trainer.steps_done());
    if (tables == Tables::never) CHECK_FALSE(trainer.last_task().used_tables());
    CHECK(std::abs(trainer.learning_rate() - expected["learning_rate"].get<double>()) < 1e-18);
    const auto loss = expected["loss"].get<double>();
    const double rounded = trainer.steps_done() > 1 ? rounding.share_of_loss * loss : 0;
    CHECK(std::abs(std::pow(trainer.errors().total, 2) - loss) <
          std::max(tolerance(tables), rounded));
    if (rounded > 0) continue;
    CHECK(std::abs(norm(trainer.gradients()) - expected["gradient_norm"].get<double>()) <
          tolerance(tables));
    if (trainer.steps_done() > 1) continue;

    const State gradients = state_of(*load_model(gradient_file));
    for (const auto& [path, gradient] : trainer.gradients()) {
      INFO(path);
      CHECK(max_difference(gradient, gradients.at(path)) < tolerance(tables));
    }
  }
  CHECK(trainer.steps_done() == 5);
}

void check_with_chosen_kernels(const std::string& name, Tables tables, const Rounding& rounding) {
  CAPTURE(name, tables);
  const Path folder = testing::shared_path("reference/models") / name;
  const std::unique_ptr<Model> model = load_model(folder / "model.dp");
  check_predictions(*model, folder / "expected", tables, extras_in(folder / "expected"));
  check_other_forms(*model, folder);

  check_steps(*model, read_config(folder / "input.json"), folder, folder / "gradient.dp", tables,
              rounding);
  check_predictions(*model, folder / "trained", tables, {}, rounding);
}

void check_case(const std::string& name, Tables tables, const Rounding& rounding = {}) {
  testing::on_each_instruction_set([&] { check_with_chosen_kernels(name, tables, rounding); });
}

TEST_CASE("the typed descriptors match DeePMD-kit in predictions, gradients and five steps") {
  const std::string name = GENERATE("se_e2_a", "se_e2_a_two_side", "se_e2_a_overflow",
                                    "se_e2_a_fparam_aparam", "se_e2_r", "se_e3", "adamw_clip");
  check_case(name, GENERATE(Tables::never, Tables::always));
}

TEST_CASE("the descriptors with type embeddings match DeePMD-kit") {
  const std::string name = GENERATE("se_e3_tebd", "dpa1", "se_atten_v2", "hybrid");
  check_case(name, GENERATE(Tables::never, Tables::always));
}

TEST_CASE("DPA-2 matches DeePMD-kit") {
  check_case("dpa2", GENERATE(Tables::never, Tables::always));
}

TEST_CASE("DPA-3 matches DeePMD-kit") {
  check_case(GENERATE("dpa3", "dpa3_dynamic_sel"), Tables::never);
}

TEST_CASE("DPA-4 matches DeePMD-kit in predictions, gradients and five steps") {
  check_case("dpa4", Tables::never);
  check_case("dpa4_muon", Tables::never, {.energy = 1e-2, .force = 3e-4, .share_of_loss = 2e-4});
}

TEST_CASE("the heads match DeePMD-kit in predictions, gradients and five steps") {
  const std::string name = GENERATE("dipole", "polar", "dos", "property");
  check_case(name, GENERATE(Tables::never, Tables::always));
}

TEST_CASE("ZBL, linear and spin models match DeePMD-kit") {
  const std::string name = GENERATE("zbl", "linear", "spin");
  check_case(name, GENERATE(Tables::never, Tables::always));
}

TEST_CASE("the reference table gives DeePMD-kit's spline") {
  const Path folder = testing::shared_path("reference/models/zbl");
  const NumericArray table = datasets::parse_table(read_text(folder / "table.txt"));
  const PairSpline spline =
      fit_pair_spline(Array({table.shape[0], table.shape[1]}, table.values), 4);
  const State theirs = state_of(*load_model(folder / "model.dp"));
  CHECK(identical(spline.grid, theirs.at("models.1.grid")));
  CHECK(max_difference(spline.coefficients, theirs.at("models.1.coefficients")) < 1e-10);
}

TEST_CASE("both heads of a multi-task model match DeePMD-kit, and so do steps on the first") {
  const Path folder = testing::shared_path("reference/models/dpa3_multitask");
  CHECK(model_heads(folder / "model.pt") == std::vector<std::string>{"first", "second"});
  for (const std::string head : {"first", "second"}) {
    const std::unique_ptr<Model> model = load_model(folder / "model.pt", head);
    check_same(*model, *load_model(folder / ("model." + head + ".dp")));
    check_predictions(*model, folder / "expected" / head, Tables::never,
                      extras_in(folder / "expected" / head));
  }

  const std::unique_ptr<Model> first = load_model(folder / "model.pt", "first");
  const Json both = read_config(folder / "input.json");
  const Json alone{{"model", serialize(first->settings(), *first).config},
                   {"learning_rate", both.at("learning_rate")},
                   {"loss", both.at("loss_dict").at("first")},
                   {"training", {{"training_data", {{"systems", "train"}}}, {"numb_steps", 5}}}};
  check_steps(*first, alone, folder, folder / "gradient.first.dp", Tables::never);
  check_predictions(*first, folder / "trained/first", Tables::never);

  const std::unique_ptr<Model> second = load_model(folder / "model.pt", "second");
  const State trained = state_of(*first);
  for (const auto& [path, array] : state_of(*second)) {
    if (path.starts_with("descriptor.")) array.assign(trained.at(path));
  }
  check_predictions(*second, folder / "trained/second", Tables::never);
}

TEST_CASE("a file with anything that our model would not reproduce is refused by name") {
  const auto [pointer, value, words] = GENERATE(table<std::string, Json, std::string>({
      {"/descriptor/new_option", 2, "model.descriptor.new_option = 2 is not implemented"},
      {"/descriptor/lmax", 2, "lmax = 2 is not implemented"},
      {"/descriptor/type", "loc_frame", "the type loc_frame is not implemented"},
      {"/descriptor/@version", 99, "@version 99 is not implemented"},
      {"/descriptor/attn", 7, "in_proj.@variables.w has shape [8, 18], but its settings imply"},
      {"/descriptor/embeddings/networks/0/layers/1/resnet", false, "layers.1.resnet = false"},
      {"/descriptor/type_embedding/activation_function", "tanh", "activation_function = \"tanh\""},
      {"/descriptor/@variables/dstd", nullptr, "dstd is missing"},
      {"/fitting/use_aparam_as_mask", true, "use_aparam_as_mask = true is not implemented"},
  }));
  deepmd::Tree tree = deepmd::read_dp(testing::shared_path("reference/models/dpa1/model.dp"));
  tree.root["model"][Json::json_pointer(pointer)] = value;
  CHECK_THROWS_WITH(deepmd::import_model(tree), Catch::Matchers::ContainsSubstring(words));
}

TEST_CASE("statistics that differ between slots are refused") {
  deepmd::Tree tree = deepmd::read_dp(testing::shared_path("reference/models/dpa1/model.dp"));
  tree.array(tree.root["model"]["descriptor"]["@variables"]["davg"]).as<double>()[4] += 0.1;
  CHECK_THROWS_WITH(deepmd::import_model(tree),
                    Catch::Matchers::ContainsSubstring("differs between slots"));
}

TEST_CASE("a TensorFlow model whose file misstates its residual layers is refused") {
  deepmd::Tree tree = deepmd::read_dp(testing::shared_path("reference/models/se_e2_a/model.dp"));
  tree.root["backend"] = "TensorFlow";
  CHECK_NOTHROW(deepmd::import_model(tree));
  tree.root["model"]["fitting"]["nets"]["networks"][0]["neuron"] = {8, 16};
  CHECK_THROWS_WITH(deepmd::import_model(tree),
                    Catch::Matchers::ContainsSubstring("from width 8 to 16"));
}

}  // namespace
}  // namespace deepwell
