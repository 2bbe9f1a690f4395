#include <emscripten/bind.h>

#include "deepwell/formats/json_text.h"
#include "deepwell/train/calibration.h"
#include "deepwell/train/trainer.h"
#include "values.h"

namespace deepwell::web {
namespace {

/// Of the text's `model` section, only what is about tuning is allowed. The rest is the model's
/// own.
TrainingInput input_for(const Model& model, const std::string& text) {
  Json json = parse_json(text);
  ModelSettings settings = model.settings();
  Options::read(
      json.value("model", Json::object()), [&](Options& inner) { settings.tuning.declare(inner); },
      "model");
  json["model"] = Options::write([&](Options& options) { settings.declare(options); });
  json["training"]["training_data"]["systems"] = "the frames";
  if (json["training"].value("validation_data", Json()).is_object())
    json["training"]["validation_data"]["systems"] = "the held-out frames";
  TrainingInput input;
  Options::read(json, [&](Options& options) { input.declare(options); });
  return input;
}

/// What `train --finetune` does, with a copy of the model.
class BoundTraining {
 public:
  BoundTraining(const SharedModel& base, const std::string& input, const val& training,
                const val& validation)
      : model_(without_tuning(*base)), input_(input_for(*model_, input)) {
    data_.training.push_back(system_of(training, *model_));
    if (data_.training[0].frames.empty()) throw Error("there are no frames to train on");
    input_.training.training_data.filter(data_.training);
    if (System held_out = system_of(validation, *model_); !held_out.frames.empty()) {
      data_.validation.push_back(std::move(held_out));
      if (!input_.training.validation_data) input_.training.validation_data.emplace();
    }
    refit_offsets(*model_, data_.training, input_.model.data_stat_nbatch);
    model_->tune(input_.model.tuning);
    trainer_.emplace(*model_, input_, data_, no_exchange());
  }

  void step(int count) {
    for (int done = 0; done < count && trainer_->steps_done() < trainer_->total_steps(); ++done)
      trainer_->step();
  }

  val progress() const {
    val progress = val::object();
    progress.set("step", static_cast<double>(trainer_->steps_done()));
    progress.set("totalSteps", static_cast<double>(trainer_->total_steps()));
    progress.set("weights", static_cast<double>(trainer_->weight_count()));
    return progress;
  }

  val report() {
    const auto [training, validation] = trainer_->report()[0];
    val report = val::object();
    report.set("training", by_column(training));
    if (validation) report.set("validation", by_column(*validation));
    return report;
  }

  SharedModel model() const { return without_tuning(*model_); }

 private:
  val by_column(const Errors& errors) const {
    val value = val::object();
    for (std::size_t at = 0; const std::string& name : trainer_->tasks()[0].loss().columns())
      value.set(name, errors.columns[at++]);
    return value;
  }

  std::unique_ptr<Model> model_;
  TrainingInput input_;
  TrainingData data_;
  std::optional<Trainer> trainer_;
};

EMSCRIPTEN_BINDINGS(training) {
  emscripten::class_<BoundTraining>("Training")
      .constructor<const SharedModel&, const std::string&, const val&, const val&>()
      .function("step", &BoundTraining::step)
      .function("progress", &BoundTraining::progress)
      .function("report", &BoundTraining::report)
      .function("model", &BoundTraining::model);
}

}  // namespace
}  // namespace deepwell::web
