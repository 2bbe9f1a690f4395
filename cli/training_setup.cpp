#include "deepwell/cli/training_setup.h"

#include <algorithm>
#include <utility>

#include "deepwell/base/log.h"
#include "deepwell/cli/data.h"
#include "deepwell/datasets/systems.h"
#include "deepwell/formats/checkpoints.h"
#include "deepwell/formats/config_file.h"
#include "deepwell/formats/model_file.h"
#include "deepwell/train/calibration.h"

namespace deepwell::cli {
namespace {

/// Options that steer training, or only a new model, and leave what given weights compute alone.
bool may_differ(std::string_view key) {
  for (const std::string_view free :
       {"seed", "trainable", "precision", "rcond", "set_davg_zero", "preset_out_bias",
        "truncate_neighbors", "data_stat_nbatch", "data_stat_protect"}) {
    if (key == free) return true;
  }
  return false;
}

/// Fills in what the input leaves to the data from the saved model, and throws where the two
/// describe different models: the weights would load, and mean something else.
void reconcile(Json& wanted, const Json& saved, const std::string& path) {
  for (const auto& item : wanted.items()) {
    const std::string& key = item.key();
    Json& value = item.value();
    const Json theirs = saved.value(key, Json());
    if (may_differ(key) || value == theirs || (key == "type_map" && theirs.empty())) continue;
    if (value.is_object() && theirs.is_object()) {
      reconcile(value, theirs, fmt::format("{}.{}", path, key));
    } else if ((key == "sel" && value.is_string()) || (key == "type_map" && value.empty())) {
      value = theirs;
    } else {
      throw Error(
          "{}.{} is {} in the input, but {} here; --use-pretrain-script takes the model's settings",
          path, key, value.dump(), theirs.dump());
    }
  }
}

Json written(ModelSettings settings) {
  return Options::write([&](Options& options) { settings.declare(options); });
}

std::unique_ptr<Model> continue_model(const ModelSettings& wanted, const Record& saved) {
  ModelSettings saved_settings;
  Options::read(saved.config, [&](Options& options) { saved_settings.declare(options); });
  Json config = written(wanted);
  reconcile(config, written(saved_settings), "model");
  return deserialize<ModelSettings>({config, saved.state});
}

TrainingData read_data(const TrainingInput& input, const Path& input_path) {
  std::vector<Field> fields = EnergyLoss(input.loss).labels();
  if (!input.loss.energy.is_used()) fields.push_back(energy_label());  // For the offsets.
  fields.push_back(copies_field());
  for (const Field& field : input.model.fitting_net.input_fields()) fields.push_back(field);

  const auto read = [&](const DataSettings& settings) {
    std::vector<System> systems = read_all(settings.locations(), fields, input_path);
    settings.filter(systems);
    return systems;
  };
  const RunSettings& run = input.training;
  return {read(run.training_data),
          run.validation_data ? read(run.validation_data->data) : std::vector<System>()};
}

NeighborStatistics count_neighbors(const ModelSettings& settings, const TrainingData& data) {
  const int types = std::max({count_types(data.training, settings.type_map),
                              count_types(data.validation, settings.type_map),
                              static_cast<int>(settings.descriptor->type_count())});
  NeighborStatistics statistics =
      neighbor_statistics(data.training, types, settings.descriptor->cutoff());
  neighbor_statistics(data.validation, types,
                      settings.descriptor->cutoff());  // Finds unusable frames.
  log_info("training data with minimal neighbor distance: {:f}", statistics.min_distance);
  log_info("training data with maximum neighbor size: {} (cutoff radius: {:f})",
           format_counts(statistics.max_by_type), settings.descriptor->cutoff());
  return statistics;
}

void check_capacity(const Model& model, const NeighborStatistics& statistics) {
  const std::vector<std::int64_t> capacity = model.neighbor_rule().capacity;
  const auto suffices = [](std::int64_t slots, std::int64_t needed) {
    return slots == 0 || slots >= needed;
  };
  if (model.settings().truncate_neighbors ||
      std::ranges::equal(capacity, statistics.max_by_type, suffices))
    return;
  throw Error(
      "sel is {}, but the training data needs {}. Raise it, set it to \"auto\", or set "
      "model.truncate_neighbors to drop the farthest neighbours",
      format_counts(capacity), format_counts(statistics.max_by_type));
}

std::unique_ptr<Model> new_model(const TrainingInput& input, const TrainingData& data,
                                 bool skip_neighbor_stat) {
  std::optional<NeighborStatistics> statistics;
  if (!skip_neighbor_stat || input.model.descriptor->type_count() == 0) {
    statistics = count_neighbors(input.model, data);
    input.model.descriptor->resolve_sel(*statistics);
  }
  std::unique_ptr<Model> model = input.model.build();
  if (statistics) check_capacity(*model, *statistics);
  calibrate(*model, data.training);
  return model;
}

}  // namespace

TrainingSetup::TrainingSetup(const TrainArguments& arguments) {
  Json json = read_config(arguments.input);
  std::optional<ModelFile> saved;
  if (const std::string& named =
          arguments.restart.empty() ? arguments.init_model : arguments.restart;
      !named.empty()) {
    source = find_model(named);
    saved = read_model_file(source);
    saved_training = std::move(saved->training);
    if (arguments.use_pretrain_script && json.is_object()) json["model"] = saved->model.config;
  } else if (arguments.use_pretrain_script) {
    throw Error("--use-pretrain-script needs --init-model or --restart");
  }
  input = parse_input(json, arguments.input);
  if (saved) {
    model = within(source.string(), [&] { return continue_model(input.model, saved->model); });
    input.model = model->settings();
  }

  data = read_data(input, arguments.input);
  if (!saved && input.model.type_map.empty()) input.model.type_map = joint_type_map(data.training);
  map_types(data.training, input.model.type_map);
  map_types(data.validation, input.model.type_map);

  if (!saved) {
    model = new_model(input, data, arguments.skip_neighbor_stat);
    overflow = model->overflow_when_new();
  } else if (!arguments.skip_neighbor_stat) {
    count_neighbors(input.model, data);  // Finds unusable frames now, and not hours into the run.
  }
}

}  // namespace deepwell::cli
