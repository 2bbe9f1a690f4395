#include "deepwell/cli/training_setup.h"

#include <algorithm>
#include <utility>

#include "deepwell/base/log.h"
#include "deepwell/cli/data.h"
#include "deepwell/cli/model_source.h"
#include "deepwell/datasets/systems.h"
#include "deepwell/formats/adapter.h"
#include "deepwell/formats/checkpoints.h"
#include "deepwell/formats/config_file.h"
#include "deepwell/train/calibration.h"
#include "deepwell/train/inheritance.h"

namespace deepwell::cli {
namespace {

constexpr std::string_view kRandomHead = "RANDOM";

bool same_hooks(const ModelSettings& a, const ModelSettings& b) {
  const Json left = written(a);
  const Json right = written(b);
  return left.at("reparameterize") == right.at("reparameterize") &&
         left.value("lora", Json()) == right.value("lora", Json());
}

/// Whether the input names a head that predicts something else than the saved one.
bool asks_for_another_head(const Json& input, const Model& saved) {
  const Json::json_pointer type("/model/fitting_net/type");
  if (!input.contains(type) || !input.at(type).is_string() ||
      saved.settings().atomic->head() == nullptr)
    return false;
  const auto& head = FittingSettings::registry().at(input.at(type).get<std::string>());
  return head.create()->output().kind != saved.settings().atomic->head()->output().kind;
}

/// Hooks that start from a weight's value are attached last, once the weights are in place.
std::unique_ptr<Model> build_untuned(ModelSettings settings) {
  settings.tuning = {};
  return settings.build();
}

}  // namespace

TrainingSetup::TrainingSetup(const TrainArguments& arguments, Exchange& exchange)
    : arguments_(arguments),
      exchange_(exchange),
      given_(read_config(arguments.input)),
      configs_(within(arguments.input, [&] { return split_tasks(given_); })),
      tasks_(configs_.size()) {
  if (std::filesystem::exists(arguments.output) &&
      std::filesystem::equivalent(arguments.output, arguments.input)) {
    throw Error("{} would be replaced by the resolved input; name another file with -o",
                arguments.input);
  }
  if (const std::string named = arguments.restart + arguments.init_model + arguments.finetune;
      !named.empty()) {
    source = find_model(named);
    saved_heads_ = model_heads(source);
  } else if (arguments.use_pretrain_script || !arguments.head.empty() ||
             !arguments.adapter.empty()) {
    throw Error("--use-pretrain-script, --model-branch and --adapter need a model to start from");
  }
  const auto for_each_task = [&](FunctionRef<void(const TaskConfig&, Prepared&)> action) {
    for (std::size_t index = 0; index < tasks_.size(); ++index) {
      const auto run = [&] { action(configs_[index], tasks_[index]); };
      configs_[index].name.empty() ? run() : within(configs_[index].name, run);
    }
  };

  for_each_task([&](const TaskConfig& config, Prepared& task) {
    if (!source.empty()) open_saved(config, task);
    read(config, task);
  });
  for_each_task([&](const TaskConfig& config, Prepared& task) {
    task.saved ? build_from_saved(task) : build_new(task);
    if (!task.saved || task.fresh_head) set_case_code(*task.model, configs_, config.name);
    task.saved.reset();
  });
  tie_shared_parts();
  if (source.empty()) share_statistics();
  for_each_task([&](const TaskConfig&, Prepared& task) {
    if (task.refits)
      refit_offsets(*task.model, task.data.training, task.input.model.data_stat_nbatch, exchange_);
    if (!task.keeps_hooks) task.model->tune(task.input.model.tuning);
    task.input.model = task.model->settings();
  });
  tie_shared_parts();
}

void TrainingSetup::open_saved(const TaskConfig& config, Prepared& task) {
  if (!config.name.empty() && !arguments_.head.empty()) {
    throw Error("--model-branch is for one task; give each of several its finetune_head");
  }
  const bool is_saved = std::ranges::count(saved_heads_, config.name) > 0;
  std::string head = saved_heads_.empty() || config.name.empty() ? arguments_.head : config.name;
  if (!arguments_.finetune.empty()) {
    const std::string asked =
        arguments_.head.empty() ? config.finetune_head.value_or("") : arguments_.head;
    // A task that the saved model has goes on as it was. Any other gets a new head, unless it names
    // one or the saved model has only one to give.
    task.refits = !asked.empty() || !is_saved;
    task.fresh_head = asked == kRandomHead || (asked.empty() && !is_saved && !saved_heads_.empty());
    if (!asked.empty()) head = asked;
    if (task.fresh_head) head = saved_heads_.empty() ? "" : saved_heads_[0];
  }
  task.saved = open_model({source.string(), head, arguments_.adapter});
  saved_training = std::move(task.saved->training);
}

void TrainingSetup::read(const TaskConfig& config, Prepared& task) {
  const bool fine_tunes = !arguments_.finetune.empty();
  Json json = config.input;
  if (task.saved && fine_tunes) task.fresh_head |= asks_for_another_head(json, *task.saved->model);
  if (task.saved && arguments_.use_pretrain_script && json.is_object()) {
    json["model"] = within(source.string(), [&] {
      return with_saved_architecture(json["model"], *task.saved->model,
                                     {fine_tunes, task.fresh_head});
    });
  }
  task.input = parse_input(json, arguments_.input);
  ModelSettings& settings = task.input.model;
  given_models += written(settings).dump();
  if (!task.saved || !arguments_.use_pretrain_script) load_models(settings, arguments_.input);
  if (task.saved) {
    const Model& saved = *task.saved->model;
    if (task.fresh_head) log_info("taking the descriptor of {}, under a new head", source.string());
    settings = within(source.string(),
                      [&] { return reconciled(settings, saved, {fine_tunes, task.fresh_head}); });
  }

  task.data = read_data(task.input, arguments_.input);
  if (!task.saved && settings.type_map.empty())
    settings.type_map = joint_type_map(task.data.training);
  map_types(task.data.training, settings.type_map);
  map_types(task.data.validation, settings.type_map);
  if (!task.saved) load_tables(settings, arguments_.input);
  if (!arguments_.skip_neighbor_stat ||
      std::ranges::any_of(settings.atomic->reaches(), &Reach::is_automatic)) {
    task.neighbors = count_neighbors(settings, task.data, exchange_);
  }
}

void TrainingSetup::build_new(Prepared& task) {
  const ModelSettings& settings = task.input.model;
  NeighborCounts of_all = task.neighbors;  // A shared descriptor needs the same sel in each task.
  for (const Prepared& other : tasks_) cover(of_all, other.neighbors);
  for (Reach* reach : settings.atomic->reaches()) {
    if (reach->is_automatic()) reach->resolve(of_all.at(reach->rcut));
  }
  task.model = build_untuned(settings);
  const bool has_frozen_parts = settings.atomic->has_offsets();
  const bool trains = !trainable_variables(*task.model).empty();
  check_capacity(
      *task.model, task.neighbors,
      trains || !has_frozen_parts ? task.model->overflow_when_new() : Overflow::warn_once);
  if (!has_frozen_parts) {
    note_unseen_elements(*task.model, task.data.training);
    return calibrate(*task.model, task.data.training, task.model->overflow_when_new(), exchange_);
  }
  // Frozen parts bring their offsets. The whole gets only what they leave, and only to train on.
  if (!trains) return;
  measure_statistics(*task.model, std::array{std::span<const System>(task.data.training)},
                     task.model->overflow_when_new(), exchange_);
  task.refits = true;
}

void TrainingSetup::build_from_saved(Prepared& task) {
  const ModelSettings& settings = task.input.model;
  Model& saved = *task.saved.value().model;
  const bool restarts = !arguments_.restart.empty();
  const bool has_the_hooks = same_hooks(settings, saved.settings());
  if (restarts && !has_the_hooks) {
    throw Error("{}: a restart cannot change reparameterize or lora; --init-model can",
                source.string());
  }
  task.keeps_hooks =
      restarts || (arguments_.finetune.empty() && has_the_hooks && settings.tuning.has_hooks());
  if (task.keeps_hooks) {
    task.model = within(source.string(), [&] {
      return deserialize<ModelSettings>({written(settings), state_of(saved)});
    });
    task.origin = task.saved->origin;
    return check_capacity(*task.model, task.neighbors, Overflow::warn_once);
  }

  const std::unique_ptr<Model> base = without_tuning(saved);
  task.model = build_untuned(settings);
  check_capacity(*task.model, task.neighbors, Overflow::warn_once);
  const bool same_types = base->types().names.empty() || base->types().names == settings.type_map;
  // New elements and a new head get their statistics from the data.
  if (task.fresh_head || !same_types)
    calibrate(*task.model, task.data.training, Overflow::warn_once, exchange_);
  std::set<std::string> inherited;
  within(source.string(), [&] {
    if (!task.fresh_head && same_types) copy_state(state_of(*base), state_of(*task.model));
    inherited = inherit(*task.model, *base, task.fresh_head ? "descriptor." : "");
  });
  task.origin = record_origin(*task.model, *base, inherited);
  if (task.model->neighbor_rule().capacity != base->neighbor_rule().capacity) {
    log_warning(
        "sel adds up to {}, and not {}. The descriptor divides by that, so the model starts less "
        "accurate than it was",
        task.model->neighbor_rule().capacity, base->neighbor_rule().capacity);
  }
}

/// A part that tasks share gets the statistics of all their data.
void TrainingSetup::share_statistics() {
  std::set<std::string> done;
  for (std::size_t owner = 0; owner < tasks_.size(); ++owner) {
    for (const SharedPart& part : configs_[owner].shared) {
      if (!part.within.empty() || !done.insert(part.key).second) continue;
      std::vector<std::span<const System>> data;
      for (std::size_t index = owner; index < tasks_.size(); ++index) {
        if (std::ranges::count(configs_[index].shared, part.key, &SharedPart::key) == 0) continue;
        data.emplace_back(tasks_[index].data.training);
      }
      const std::unique_ptr<Model> copy = tasks_[owner].model->settings().build();
      measure_statistics(*copy, data, Overflow::warn_once, exchange_);
      const State measured = state_of(*copy);
      for_each_parameter(*tasks_[owner].model, [&](const std::string& path, Parameter& parameter) {
        if (parameter.is_buffer() && is_shared(part, path))
          parameter.array().assign(measured.at(path));
      });
    }
  }
}

void TrainingSetup::tie_shared_parts() {
  std::vector<Model*> models;
  models.reserve(tasks_.size());
  for (const Prepared& task : tasks_) models.push_back(task.model.get());
  deepwell::tie_shared_parts(configs_, models);
}

Json TrainingSetup::resolved_input() const {
  if (!configs_[0].name.empty()) return given_;  // Resolving it would lose what is shared.
  TrainingInput resolved = input();
  return Options::write([&](Options& options) { resolved.declare(options); });
}

std::vector<TaskSetup> TrainingSetup::tasks() {
  std::vector<TaskSetup> setups;
  setups.reserve(tasks_.size());
  for (std::size_t index = 0; index < tasks_.size(); ++index) {
    Prepared& task = tasks_[index];
    setups.push_back({*task.model, task.input, task.data,
                      source.empty() ? task.model->overflow_when_new() : Overflow::warn_once,
                      configs_[index].name,
                      configs_[index].weight.value_or(task.data.training.size())});
  }
  return setups;
}

std::vector<Head> TrainingSetup::heads() const {
  std::vector<Head> heads;
  heads.reserve(tasks_.size());
  for (std::size_t index = 0; index < tasks_.size(); ++index) {
    heads.push_back({tasks_[index].model.get(), configs_[index].name, tasks_[index].origin});
  }
  return heads;
}

}  // namespace deepwell::cli
