#include "deepwell/train/trainer.h"

#include <algorithm>
#include <catch2/catch_approx.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>

#include "deepwell/potential/evaluator.h"
#include "deepwell/train/energy_loss.h"
#include "support/errors.h"
#include "support/numbers.h"
#include "support/potentials.h"

namespace deepwell {
namespace {

using Catch::Approx;

/// A model, frames with random labels, and an input that trains on all of them at once.
struct Job {
  explicit Job(std::string_view patch = "{}") : model(testing::small_model(patch)) {
    Rng rng(1);
    data.training.emplace_back();
    for (const int atoms : {6, 9, 1}) {
      Frame frame = testing::random_frame(rng, atoms);
      for (const Field& field :
           {energy_label(), force_label(), virial_label(), atom_energy_label(), force_weights()}) {
        frame.fields[field.name] =
            testing::random_array(rng, {field.per_atom ? atoms : 1, field.width}, 0, 1).to_vector();
      }
      frames().push_back(frame);
    }
    input.learning_rate = {.start_lr = 0.01, .stop_lr = 0.001, .decay_steps = 1};
    loss().energy = {1, 1};
    loss().force = {2, 2};
    loss().virial = {0.5, 0.5};
    input.training = {.training_data = {.batch_size = 3}, .numb_steps = 40, .seed = 1};
  }

  std::vector<Frame>& frames() { return data.training[0].frames; }
  EnergyLossSettings& loss() const { return dynamic_cast<EnergyLossSettings&>(*input.loss); }
  Trainer trainer() { return {*model, input, data, alone}; }

  std::unique_ptr<Model> model;
  TrainingData data;
  TrainingInput input;
  Exchange alone;
};

double mean_square(std::span<const double> predicted, const std::vector<double>& label,
                   FunctionRef<double(std::size_t)> weight) {
  double total = 0;
  for (std::size_t at = 0; at < label.size(); ++at)
    total += weight(at) * std::pow(predicted[at] - label[at], 2);
  return total / static_cast<double>(label.size());
}

TEST_CASE("the loss is the mean over frames of its terms, and a missing label adds nothing") {
  Job job;
  job.loss().atom_energy = {3, 3};
  job.loss().weighted_force = {4, 4};
  job.loss().relative_f = GENERATE(std::optional<double>(), 0.5);
  job.loss().intensive_ener_virial = GENERATE(false, true);
  job.frames()[1].fields.erase("virial");

  double loss = 0;
  double virial_squares = 0;
  for (const Frame& frame : job.frames()) {
    const Prediction predicted = Evaluator(*job.model)(frame);
    const auto& labels = frame.fields;
    const auto atoms = static_cast<double>(frame.size());
    const auto one = [](std::size_t) { return 1.0; };
    const auto extensive = [&](std::size_t) {
      return std::pow(atoms, job.loss().intensive_ener_virial ? -2 : -1);
    };
    const auto force_weight = [&](std::size_t at) {
      const double* label = &labels.at("force")[at / 3 * 3];
      const std::optional<double> relative = job.loss().relative_f;
      const double scale = relative ? std::hypot(label[0], label[1], label[2]) + *relative : 1;
      return (2 + 4 * labels.at("atom_pref")[at / 3]) / (scale * scale);
    };
    loss += mean_square({&predicted.energy, 1}, labels.at("energy"), extensive) +
            mean_square(predicted.forces, labels.at("force"), force_weight) +
            3 * mean_square(predicted.atom_energies, labels.at("atom_ener"), one);
    if (!labels.contains("virial")) continue;
    loss += 0.5 * mean_square(predicted.virial, labels.at("virial"), extensive);
    virial_squares += mean_square(predicted.virial, labels.at("virial"), one) / (atoms * atoms);
  }
  Trainer trainer = job.trainer();
  trainer.step();
  CHECK(trainer.errors().total == Approx(std::sqrt(loss / 3)).epsilon(1e-6));
  CHECK(trainer.errors().columns.back() == Approx(std::sqrt(virial_squares / 2)).epsilon(1e-6));
}

TEST_CASE("the loss falls in every precision, and in a mix of them") {
  const auto [descriptor, fitting] =
      GENERATE(table<std::string, std::string>({{"float64", "float64"},
                                                {"float32", "float32"},
                                                {"float32", "float64"},
                                                {"bfloat16", "float16"}}));
  Job job(fmt::format(
      R"({{"descriptor": {{"precision": "{}"}}, "fitting_net": {{"precision": "{}"}}}})",
      descriptor, fitting));
  const std::unique_ptr<Model> teacher = testing::small_model(R"({"fitting_net": {"seed": 9}})");
  for (Frame& frame : job.frames()) {
    const Prediction label = Evaluator(*teacher)(frame);
    frame.fields = {{"energy", {label.energy}}, {"force", label.forces}};
  }
  job.loss().virial = {};
  Trainer trainer = job.trainer();
  trainer.step();
  const double first = trainer.errors().total;
  while (trainer.steps_done() < 40) trainer.step();
  CHECK(trainer.errors().total < 0.5 * first);
}

TEST_CASE("frozen parameters and buffers keep their bits") {
  Job job(
      R"({"descriptor": {"trainable": false}, "fitting_net": {"trainable": [false, true, true]}})");
  State before = state_of(*job.model);
  for (auto& [path, array] : before) array = array.clone();
  job.trainer().step();
  for (const auto& [path, array] : state_of(*job.model)) {
    INFO(path);
    const bool trains =
        path.starts_with("fitting.layers.1") || path.starts_with("fitting.layers.2");
    CHECK(identical(array, before.at(path)) != trains);
  }
}

TEST_CASE("a restored trainer continues bit for bit") {
  Job unbroken;
  Job resumed;
  for (Job* job : {&unbroken, &resumed}) {
    job->input.training.training_data.batch_size = 2;
    job->input.training.tables = Tables::always;
    job->input.training.seed.reset();
  }
  Trainer first = unbroken.trainer();
  while (first.steps_done() < 7) first.step();
  copy_state(state_of(*unbroken.model), state_of(*resumed.model));
  Trainer second = resumed.trainer();
  second.restore(first.state());
  for (Trainer* trainer : {&first, &second}) {
    while (trainer->steps_done() < 14) trainer->step();
  }
  for (const auto& [path, array] : state_of(*unbroken.model))
    CHECK(identical(array, state_of(*resumed.model).at(path)));
  CHECK_FAILS(second.restore({}), "no training state");
}

TEST_CASE("a loss that is not finite stops the step before any weight changes") {
  Job job;
  job.frames()[0].fields["energy"] = {1e200};
  const Array before = state_of(*job.model).at("fitting.layers.0.weight").clone();
  CHECK_FAILS(job.trainer().step(), "the loss of step 1 is not finite, on a random frame");
  CHECK(identical(before, state_of(*job.model).at("fitting.layers.0.weight")));
}

TEST_CASE("a weight on forces that no frame has is an error") {
  Job job;
  for (Frame& frame : job.frames()) frame.fields.erase("force");
  CHECK_FAILS(job.trainer(), "no training frame has the label 'force'");
}

TEST_CASE("weight decay leaves alone a parameter that the loss does not depend on") {
  Job job;
  job.input.optimizer = {.type = GENERATE("Adam", "AdamW"), .weight_decay = 0.1};
  const bool has_energy = GENERATE(false, true);
  if (!has_energy) job.loss().energy = {};
  const Array last_bias = state_of(*job.model).at("fitting.layers.2.bias");
  const Array before = last_bias.clone();
  job.trainer().step();
  CHECK(identical(last_bias, before) != has_energy);
}

TEST_CASE("the averages of weights and errors follow the steps") {
  Job job;
  job.input.training.enable_ema = job.input.training.disp_avg = true;
  job.input.training.ema_decay = 0.75;
  job.input.training.training_data.batch_size = 1;
  job.frames()[1].fields.erase("virial");
  const std::span<double> weights = state_of(*job.model).at("fitting.layers.0.weight").as<double>();
  double average = weights[0];
  double total = 0;
  double virial = 0;
  Trainer trainer = job.trainer();
  while (trainer.steps_done() < 3) {
    trainer.step();
    average = 0.75 * average + 0.25 * weights[0];
    total += trainer.errors().total;
    if (!std::isnan(trainer.errors().columns.back())) virial += trainer.errors().columns.back();
  }
  const double last = weights[0];
  double shown = 0;
  trainer.weight_average()->apply_during([&] { shown = weights[0]; });
  CHECK(std::abs(shown - average) < 1e-15);
  CHECK(weights[0] == last);

  const Errors mean = trainer.report()[0].training;
  CHECK(mean.total == Approx(total / 3));
  CHECK(mean.columns.back() == Approx(virial / 2));
  trainer.step();
  CHECK(trainer.report()[0].training.total == trainer.errors().total);
}

TEST_CASE("a part of an epoch takes a whole step") {
  Job job;
  job.input.training = {.training_data = {.batch_size = 2}, .numb_epoch = 2.25};
  CHECK(job.trainer().total_steps() == 5);
}

TEST_CASE("excluded atoms count in no term of the loss") {
  Job job(R"({"atom_exclude_types": [1]})");
  job.frames().resize(1);  // Atoms 1 and 4 of its six are of type 0.
  const Frame& frame = job.frames()[0];
  const Prediction predicted = Evaluator(*job.model)(frame);
  Trainer trainer = job.trainer();
  trainer.step();
  const auto included = [&](std::size_t at) { return frame.types[at / 3] == 0 ? 3.0 : 0.0; };
  CHECK(trainer.errors().columns[1] ==
        Approx(std::abs(predicted.energy - frame.fields.at("energy")[0]) / 2));
  CHECK(trainer.errors().columns[2] ==
        Approx(std::sqrt(mean_square(predicted.forces, frame.fields.at("force"), included))));
}

TEST_CASE("a validation frame with too many neighbours does not end the run") {
  Job job(R"({"descriptor": {"sel": [10, 20]}})");
  job.frames().resize(1);
  Rng rng(2);
  job.data.validation = {System{.frames = {testing::random_frame(rng, 27)}}};
  job.data.validation[0].frames[0].fields["energy"] = {0};
  job.input.training.validation_data.emplace();
  Trainer trainer(*job.model, job.input, job.data, job.alone, Overflow::fail);
  trainer.step();
  CHECK(trainer.report()[0].validation->columns[1] > 0);
}

}  // namespace
}  // namespace deepwell
