#include "deepwell/cli/training_setup.h"

#include <algorithm>
#include <utility>

#include "deepwell/atoms/virtual_atoms.h"
#include "deepwell/base/log.h"
#include "deepwell/cli/data.h"
#include "deepwell/datasets/systems.h"
#include "deepwell/formats/checkpoints.h"
#include "deepwell/formats/config_file.h"
#include "deepwell/formats/deepmd/layers.h"
#include "deepwell/formats/model_file.h"
#include "deepwell/train/calibration.h"

namespace deepwell::cli {
namespace {

/// Options that steer training, or only a new model, and leave what given weights compute alone.
bool may_differ(std::string_view key) {
  for (const std::string_view free :
       {"seed", "trainable", "precision", "rcond", "set_davg_zero", "preset_out_bias",
        "truncate_neighbors", "data_stat_nbatch", "data_stat_protect", "trainable_ln",
        "update_residual", "update_residual_init", "fix_stat_std", "tab_file"}) {
    if (key == free) return true;
  }
  return false;
}

bool is_list_of_objects(const Json& value) {
  return value.is_array() && std::ranges::all_of(value, &Json::is_object);
}

/// Whether a sel is automatic, or is the saved one's total where types share their slots.
bool stands_for(const Json& sel, const Json& saved) {
  if (sel.is_string()) return true;
  const bool shared = sel.is_number() || saved.size() == 1;
  return shared && !sel.is_boolean() && deepmd::slot_count(sel) == deepmd::slot_count(saved);
}

/// Whether a list repeats, for each type, what one number says for all.
bool repeats(const Json& list, const Json& number) {
  return list.is_array() && std::ranges::count(list, number) == std::ssize(list);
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
    } else if (is_list_of_objects(value) && is_list_of_objects(theirs) &&
               value.size() == theirs.size()) {
      for (std::size_t index = 0; index < value.size(); ++index) {
        reconcile(value[index], theirs[index], fmt::format("{}.{}.{}", path, key, index));
      }
    } else if ((key.ends_with("sel") && stands_for(value, theirs)) ||
               (key == "scale" && (repeats(value, theirs) || repeats(theirs, value))) ||
               ((key == "type_map" || key == "tab_pieces") && value.empty()) ||
               (key == "use_srtab" && value.is_string() && theirs.is_string())) {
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

std::unique_ptr<Model> continue_model(const ModelSettings& wanted, Model& saved) {
  Json config = written(wanted);
  reconcile(config, written(saved.settings()), "model");
  return deserialize<ModelSettings>({config, state_of(saved)});
}

TrainingData read_data(const TrainingInput& input, const Path& input_path) {
  const Output output = input.model.output();
  std::vector<Field> fields = Loss(input.loss, output).fields();
  if (std::ranges::count(fields, output.total.name, &Field::name) == 0) {
    fields.push_back(output.total);  // For the offsets.
  }
  fields.push_back(copies_field());
  for (const Field& field : input.model.input_fields()) fields.push_back(field);

  const auto read = [&](const DataSettings& settings) {
    std::vector<System> systems = read_all(settings.locations(), fields, input_path);
    settings.filter(systems);
    return systems;
  };
  const RunSettings& run = input.training;
  return {read(run.training_data),
          run.validation_data ? read(run.validation_data->data) : std::vector<System>()};
}

/// By cutoff. It also finds unusable frames now, and not hours into the run.
using NeighborCounts = std::map<double, NeighborStatistics>;

NeighborCounts count_neighbors(const ModelSettings& settings, const TrainingData& data) {
  const int types = std::max({count_types(data.training, settings.type_map),
                              count_types(data.validation, settings.type_map),
                              static_cast<int>(settings.type_count())});
  const std::vector<double> scales = settings.atomic->virtual_scales();
  const auto count = [&](std::span<const System> systems, double cutoff) {
    return scales.empty()
               ? neighbor_statistics(systems, types, cutoff)
               : neighbor_statistics(with_virtual_atoms(systems, scales), 2 * types, cutoff);
  };
  NeighborCounts counts;
  for (const Reach* reach : settings.atomic->reaches()) {
    if (counts.contains(reach->rcut)) continue;
    const NeighborStatistics& statistics = counts[reach->rcut] = count(data.training, reach->rcut);
    if (counts.size() == 1) {
      count(data.validation, reach->rcut);
      log_info("training data with minimal neighbor distance: {:f}", statistics.min_distance);
    }
    log_info("training data with maximum neighbor size: {} (cutoff radius: {:f})",
             format_counts(reach->needed(statistics)), reach->rcut);
  }
  return counts;
}

void check_capacity(const Reach& reach, const NeighborStatistics& statistics) {
  const NeighborRule rule = reach.rule();
  const Integers slots =
      rule.capacity_by_type.empty() ? Integers{rule.capacity} : rule.capacity_by_type;
  const auto suffices = [](std::int64_t given, std::int64_t needed) {
    return given == 0 || given >= needed;
  };
  if (!reach.must_hold_all() || std::ranges::equal(slots, reach.needed(statistics), suffices))
    return;
  throw Error(
      "sel is {}, but the training data needs {} within {} Å. Raise it, set it to \"auto\", or set "
      "model.truncate_neighbors to drop the farthest neighbours",
      format_counts(slots), format_counts(reach.needed(statistics)), reach.rcut);
}

std::unique_ptr<Model> new_model(const TrainingInput& input, const TrainingData& data,
                                 bool skip_neighbor_stat) {
  const std::vector<Reach*> reaches = input.model.atomic->reaches();
  NeighborCounts counts;
  if (!skip_neighbor_stat || std::ranges::any_of(reaches, &Reach::is_automatic)) {
    counts = count_neighbors(input.model, data);
    for (Reach* reach : reaches) reach->resolve(counts.at(reach->rcut));
  }
  std::unique_ptr<Model> model = input.model.build();
  if (!counts.empty() && !input.model.truncate_neighbors) {
    for (const Reach* reach : reaches) check_capacity(*reach, counts.at(reach->rcut));
  }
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
    if (arguments.use_pretrain_script && json.is_object())
      json["model"] = written(saved->model->settings());
  } else if (arguments.use_pretrain_script) {
    throw Error("--use-pretrain-script needs --init-model or --restart");
  }
  input = parse_input(json, arguments.input);
  if (saved) {
    model = within(source.string(), [&] { return continue_model(input.model, *saved->model); });
    input.model = model->settings();
  }

  data = read_data(input, arguments.input);
  if (!saved && input.model.type_map.empty()) input.model.type_map = joint_type_map(data.training);
  map_types(data.training, input.model.type_map);
  map_types(data.validation, input.model.type_map);

  if (!saved) {
    load_tables(input.model, arguments.input);
    model = new_model(input, data, arguments.skip_neighbor_stat);
    overflow = model->overflow_when_new();
  } else if (!arguments.skip_neighbor_stat) {
    count_neighbors(input.model, data);
  }
}

}  // namespace deepwell::cli
