#include <algorithm>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "deepwell/potential/evaluator.h"
#include "deepwell/train/calibration.h"
#include "deepwell/train/inheritance.h"
#include "deepwell/train/multi_task.h"
#include "deepwell/train/trainer.h"
#include "support/errors.h"
#include "support/numbers.h"
#include "support/potentials.h"

namespace deepwell {
namespace {

using testing::max_difference;
using testing::random_array;

/// Frames with random labels, and an input that trains on all of them at once.
struct TuningJob {
  TuningJob() {
    Rng rng(1);
    std::vector<Frame>& frames = data.training.emplace_back().frames;
    for (const int atoms : {6, 9}) {
      Frame& frame = frames.emplace_back(testing::random_frame(rng, atoms));
      frame.fields = {{"energy", {rng.uniform()}},
                      {"force", random_array(rng, {atoms, 3}).to_vector()}};
    }
    input.learning_rate = {.start_lr = 0.01, .stop_lr = 0.001, .decay_steps = 1};
    input.training = {.training_data = {.batch_size = 2}, .numb_steps = 10, .seed = 1};
  }
  const Frame& frame() const { return data.training[0].frames[1]; }

  TrainingData data;
  TrainingInput input;
  Exchange alone;
};

/// An exchange that counts the gradients that it is to sum.
struct Meter final : Exchange {
  std::unique_ptr<Reduction> plan_reduction(const std::vector<Piece>& pieces,
                                            int team_size) override {
    for (const Piece& piece : pieces) summed += piece.gradient.size();
    return Exchange::plan_reduction(pieces, team_size);
  }
  std::int64_t summed = 0;
};

void tune(Model& model, std::string_view json) {
  ModelTuning tuning;
  Options::read(Json::parse(json), [&](Options& options) { tuning.declare(options); });
  model.tune(tuning);
}

std::string on_all_matrices(std::string_view kind) {
  return fmt::format(R"({{"reparameterize": [{{"type": "{}", "match": "*.weight"}}]}})", kind);
}

State cloned(State state) {
  for (auto& [path, array] : state) array = array.clone();
  return state;
}

TEST_CASE("gradients through each hook are those of finite differences, under the force loss") {
  const std::string kind = GENERATE("lora", "dora", "weight_norm", "spectral_norm", "prune");
  CAPTURE(kind);
  TuningJob job;
  job.input.training.tables = Tables::never;
  const std::unique_ptr<Model> model = testing::small_model();
  tune(*model, on_all_matrices(kind));
  Rng rng(2);
  const State state = state_of(*model);
  for (const auto& [path, array] : state) {
    if (path.ends_with(".up")) array.assign(random_array(rng, array.dims(), -0.1, 0.1));
  }

  Trainer trainer(*model, job.input, job.data, job.alone);
  const State start = cloned(state);
  const State fresh = cloned(trainer.state());
  const auto loss_after = [&](FunctionRef<void()> change) {
    copy_state(start, state);
    trainer.restore(fresh);
    change();
    trainer.step();
    return std::pow(trainer.errors().total, 2);
  };
  loss_after([] {});
  for (const auto& [path, gradient] : cloned(trainer.gradients())) {
    constexpr double kStep = 1e-6;
    const std::vector<double> direction = random_array(rng, gradient.dims()).to_vector();
    const auto loss_at = [&](double step) {
      return loss_after([&] {
        for (std::size_t at = 0; at < direction.size(); ++at)
          state.at(path).as<double>()[at] += step * direction[at];
      });
    };
    const double slope =
        std::inner_product(direction.begin(), direction.end(), gradient.as<double>().begin(), 0.0);
    CAPTURE(path, slope);
    CHECK(std::abs((loss_at(kStep) - loss_at(-kStep)) / (2 * kStep) - slope) <
          1e-6 * (1 + std::abs(slope)));
  }
}

TEST_CASE("LoRA changes no output at first, no frozen bit later, and merges without a change") {
  const std::string name = GENERATE("se_e2_a", "se_atten_v2", "dpa2", "dpa3", "dpa4");
  CAPTURE(name);
  TuningJob job;
  job.input.optimizer = {.type = "AdamW", .weight_decay = 0.1};
  Rng rng(3);
  const std::unique_ptr<Model> model = testing::random_model(name, rng);
  const Prediction before = Evaluator(*model)(job.frame());
  tune(*model, R"({"lora": {"rank": 2, "alpha": 4}})");
  CHECK(Evaluator(*model)(job.frame()).fields == before.fields);

  const State start = cloned(state_of(*model));
  Trainer trainer(*model, job.input, job.data, job.alone);
  while (trainer.steps_done() < 4) trainer.step();
  int adapters = 0;
  for_each_parameter(*model, [&](const std::string& path, const Parameter& parameter) {
    CAPTURE(path);
    const bool changed = !identical(parameter.array(), start.at(path));
    if (!parameter.trainable()) CHECK_FALSE(changed);
    if (!parameter.hooks().empty()) CHECK_FALSE(parameter.trainable());
    adapters += static_cast<int>(changed && path.ends_with("lora.up"));
  });
  CHECK(adapters > 2);

  const std::unique_ptr<Model> merged = without_tuning(*model);
  for (const auto& [tables, tolerance] :
       {std::pair{Tables::never, 1e-10}, {Tables::always, 1e-8}}) {
    const Prediction with_hooks = Evaluator(*model, tables)(job.frame());
    CHECK(max_difference(with_hooks.forces, before.forces) > 1e-5);
    CHECK(max_difference(with_hooks.forces, Evaluator(*merged, tables)(job.frame()).forces) <
          tolerance);
  }
}

TEST_CASE("lora on DPA-4 adapts the equivariant layers, and trains what DeePMD-kit does") {
  Rng rng(4);
  const std::unique_ptr<Model> model = testing::random_model("dpa4 grids", rng);
  tune(*model, R"({"lora": {"rank": 2}})");
  const auto role = [&](const std::string& pattern) {
    const Parameter& weight = *matching_weights(*model, pattern).front().second;
    return !weight.hooks().empty() ? "adapted"
           : weight.trainable()    ? "trained"
                                   : std::string("frozen");
  };
  for (const char* pattern :
       {"*so3_linear_1.degree_weight", "*.weight_m0", "*.weight_m.0", "*pre_focus_mix*"}) {
    CHECK(role(pattern) == "adapted");
  }
  for (const char* pattern : {"fitting.*.weight", "*radial_embedding*", "*env_seed*.matrix",
                              "*.adam_scale", "*attn_q_proj*", "*.bias"}) {
    CHECK(role(pattern) == "trained");
  }
  for (const char* pattern :
       {"*type_embedding", "*adam_freqs", "*gate_linear*", "*frame_expand*", "*scalar_gate*"}) {
    CHECK(role(pattern) == "frozen");
  }
}

TEST_CASE("frozen weights have no gradient, no optimizer state and no traffic") {
  TuningJob job;
  const std::unique_ptr<Model> model = testing::small_model();
  tune(
      *model,
      R"({"reparameterize": [{"type": "lora", "match": "fitting.layers.0.weight", "rank": 1}], "freeze": ["*"]})");
  Meter meter;
  Trainer trainer(*model, job.input, job.data, meter);
  trainer.step();
  constexpr int kAdapter = 2 * (24 + 8);
  CHECK(trainer.weight_count() == kAdapter);
  CHECK(meter.summed == kAdapter);
  CHECK(trainer.learner().changing().size() == 2);
  for (const auto& [path, array] : trainer.state()) {
    CHECK((path.find("layers") == std::string::npos || path.find(".lora.") != std::string::npos));
  }
}

TEST_CASE("a model under another type map gives the same numbers for the elements that it knows") {
  using Names = std::vector<std::string>;
  const auto [name, type_map] = GENERATE(table<std::string, Names>({
      {"se_e2_a exclusions", {"H", "Cu", "O"}},
      {"se_e3", {"Cu", "H", "O"}},
      {"se_atten_v2", {"H", "N", "O", "Cu"}},  // Its embedding loses its residual.
      {"dpa2", {"Cu", "N", "H", "O"}},         // Its embedding gains one.
      {"dpa2 first release", {"H", "O"}},
      {"dpa3 exclusions", {"H", "Li", "Na", "O"}},
      {"dpa4", {"N", "H", "O", "C"}},
  }));
  CAPTURE(name);
  Rng rng(5);
  const std::unique_ptr<Model> source = testing::random_model(name, rng);
  const std::unique_ptr<Model> heir = with_type_map(source->settings(), type_map).build();
  const State fresh = cloned(state_of(*heir));
  const std::set<std::string> inherited = inherit(*heir, *source);

  const Frame frame = testing::random_frame(rng, 8);
  Frame renumbered = frame;
  for (std::int32_t& type : renumbered.types) {
    type = static_cast<std::int32_t>(std::ranges::find(type_map, type == 0 ? "O" : "H") -
                                     type_map.begin());
  }
  CHECK(max_difference(Evaluator(*heir)(renumbered).atom_energies,
                       Evaluator(*source)(frame).atom_energies) < 1e-12);
  CHECK(inherited.contains("offsets") == (type_map.size() <= 3));
  if (name == "dpa4") {
    const std::string rows = "descriptor.type_embedding.adam_type_embedding";
    CHECK(identical(state_of(*heir).at(rows).view({4}), fresh.at(rows).view({4})));
  }
}

TEST_CASE(
    "refitted offsets remove the mean error, and with one formula move as little as they can") {
  const std::unique_ptr<Model> model = testing::small_model();
  const std::vector<double> before = model->offsets().to_vector();
  Rng rng(6);
  System system;
  for (const double noise : {0.25, -0.25}) {
    Frame& frame = system.frames.emplace_back(testing::random_frame(rng, 9));  // O₃H₆
    frame.fields["energy"] = {Evaluator(*model)(frame).energy + 45 + noise};
  }
  refit_offsets(*model, {&system, 1}, 1);
  CHECK(max_difference(model->offsets().to_vector(), std::vector{before[0] + 3, before[1] + 6}) <
        1e-10);
}

TEST_CASE("a multi-task input is split into whole inputs, and its mistakes are named") {
  const auto split_with = [](std::string_view patch) {
    Json input = Json::parse(R"({
      "model": {"shared_dict": {"types": ["O"], "trunk": {"type": "dpa3"}},
                "model_dict": {"a": {"type_map": "types", "descriptor": "trunk"},
                               "b": {"descriptor": "trunk:1", "finetune_head": "old"}}},
      "loss_dict": {"a": {"type": "dos"}},
      "training": {"numb_steps": 7, "model_prob": {"a": 1, "b": 3},
                   "data_dict": {"a": {"training_data": 1}, "b": {"training_data": 2}}}})");
    input.merge_patch(Json::parse(patch));
    return split_tasks(input);
  };
  const std::vector<TaskConfig> tasks = split_with("{}");
  CHECK(tasks.at(0).input ==
        Json::parse(R"({"model": {"type_map": ["O"], "descriptor": {"type": "dpa3"}},
      "training": {"numb_steps": 7, "training_data": 1}, "loss": {"type": "dos"}})"));
  CHECK(tasks.at(1).weight == 3);
  CHECK(tasks.at(1).finetune_head == "old");
  CHECK(is_shared(tasks[1].shared.at(0), "descriptor.type_embedding.layers.0.weight"));
  CHECK_FALSE(is_shared(tasks[1].shared.at(0), "descriptor.layers.0.node_self.weight"));

  CHECK_FAILS(split_with(R"({"model": {"shared_dict": {"trunk": null}}})"),
              "a: 'trunk' is not in model.shared_dict");
  CHECK_FAILS(split_with(R"({"loss_dict": {"c": {}}})"),
              "loss_dict names 'c', but the tasks are a, b");
  CHECK_FAILS(split_with(R"({"training": {"data_dict": {"b": null}}})"),
              "training.data_dict.b is missing");
  CHECK_FAILS(split_with(R"({"training": {"model_prob": {"b": -1}}})"),
              "model_prob.b must be a number");
}

TEST_CASE(
    "a step moves its own task's weights and the shared ones, and tasks come by their weights") {
  TuningJob job;
  job.input.training.numb_steps = 200;
  const std::unique_ptr<Model> a = testing::small_model();
  const std::unique_ptr<Model> b = testing::small_model();
  const std::vector<TaskConfig> configs(2, {.shared = {{"trunk", "descriptor."}}});
  tie_shared_parts(configs, std::array{a.get(), b.get()});
  Trainer trainer({{.model = *a, .input = job.input, .data = job.data, .name = "a", .weight = 1},
                   {.model = *b, .input = job.input, .data = job.data, .name = "b", .weight = 3}},
                  job.alone);
  int steps_of_a = 0;
  while (trainer.steps_done() < 200) {
    const State before = cloned(state_of(*a));
    trainer.step();
    const bool was_a = trainer.last_task().setup().name == "a";
    const auto moved = [&](const std::string& path) {
      return !identical(state_of(*a).at(path), before.at(path));
    };
    REQUIRE(moved("descriptor.embedding.layers.0.weight"));
    REQUIRE(moved("fitting.layers.0.weight") == was_a);
    steps_of_a += static_cast<int>(was_a);
  }
  CHECK((steps_of_a > 30 && steps_of_a < 70));
}

}  // namespace
}  // namespace deepwell
