#include "deepwell/cli/data.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "deepwell/base/log.h"
#include "deepwell/datasets/checks.h"
#include "deepwell/datasets/systems.h"
#include "deepwell/datasets/text.h"
#include "deepwell/formats/config_file.h"
#include "deepwell/formats/model_file.h"
#include "deepwell/train/multi_task.h"

namespace deepwell::cli {
namespace {

std::string locate(const std::string& location, const Path& listed_in) {
  const std::string beside = (listed_in.parent_path() / location).string();
  return location_exists(location) || !location_exists(beside) ? location : beside;
}

}  // namespace

TrainingInput parse_input(const Json& json, const Path& path) {
  TrainingInput input;
  const std::vector<std::string> ignored = within(path.string(), [&] {
    return Options::read(json, [&](Options& options) { input.declare(options); });
  });
  if (!ignored.empty()) {
    log_info("ignoring keys that only steer another framework: {}", fmt::join(ignored, ", "));
  }
  return input;
}

std::vector<System> read_all(const std::vector<std::string>& locations,
                             std::span<const Field> fields, const Path& listed_in) {
  std::vector<System> systems;
  for (const std::string& location : locations) {
    for (System& system : read_systems(locate(location, listed_in), fields)) {
      systems.push_back(std::move(system));
    }
  }
  return systems;
}

std::vector<System> read_source(const DataSource& source, const std::string& head,
                                std::span<const Field> fields) {
  if (!source.datafile.empty()) {
    datasets::Lines lines = datasets::Lines::of_file(source.datafile);
    std::vector<std::string> locations;
    within(source.datafile, [&] {
      while (const auto line = lines.next_filled()) locations.emplace_back(split(*line, '\n')[0]);
    });
    if (locations.empty()) throw Error("{} lists no system", source.datafile);
    return read_all(locations, fields, source.datafile);
  }
  if (source.train_data.empty() && source.valid_data.empty())
    return read_all({source.system}, fields);

  const bool validates = source.train_data.empty();
  const Path path = validates ? source.valid_data : source.train_data;
  const std::vector<TaskConfig> tasks =
      within(path.string(), [&] { return split_tasks(read_config(path)); });
  const auto task =
      tasks[0].name.empty() ? tasks.begin() : std::ranges::find(tasks, head, &TaskConfig::name);
  if (task == tasks.end()) throw Error("{} has several tasks; name one with --head", path.string());
  RunSettings run;  // Alone, since an input for fine-tuning may leave out its model.
  within(path.string(), [&] {
    Options::read(
        task->input.value("training", Json::object()),
        [&](Options& options) { run.declare(options); }, "training");
  });
  if (validates && !run.validation_data) throw Error("{} has no validation_data", path.string());
  return read_all(validates ? run.validation_data->data.locations() : run.training_data.locations(),
                  fields, path);
}

std::vector<System> read_for(const Model& model, const DataSource& source, const std::string& head,
                             std::span<const Field> fields) {
  std::vector<System> systems = read_source(source, head, fields);
  map_types(systems, model.settings().type_map);
  return systems;
}

std::vector<std::span<const Frame>> in_chunks(std::span<const Frame> frames) {
  constexpr std::int64_t kAtomsAtOnce = 16384;
  std::vector<std::span<const Frame>> chunks;
  while (!frames.empty()) {
    std::size_t count = 0;
    for (std::int64_t atoms = 0; count < frames.size() && atoms < kAtomsAtOnce; ++count)
      atoms += frames[count].size();
    chunks.push_back(frames.first(count));
    frames = frames.subspan(count);
  }
  return chunks;
}

void load_tables(const ModelSettings& settings, const Path& listed_in) {
  settings.atomic->load_tables([&](const std::string& file) {
    const NumericArray table = datasets::read_table(locate(file, listed_in));
    return Array({table.shape[0], table.shape[1]}, table.values);
  });
}

void load_models(ModelSettings& settings, const Path& listed_in) {
  settings.atomic->load_models(
      [&](const std::string& file) { return load_model(locate(file, listed_in)); });
  Options::validate([&](Options& options) { settings.declare(options); });
}

void map_types(std::span<System> systems, const std::vector<std::string>& type_map) {
  if (!type_map.empty()) {
    for (System& system : systems) apply_type_map(system, type_map);
    return;
  }
  const std::vector<std::string> joint = joint_type_map(systems);
  for (const System& system : systems) {
    if (std::ranges::mismatch(system.type_map, joint).in1 == system.type_map.end()) continue;
    throw Error(
        "{} numbers its elements [{}], other systems [{}], and the model has no type_map to "
        "tell which it means",
        system.name, fmt::join(system.type_map, ", "), fmt::join(joint, ", "));
  }
  if (!joint.empty()) {
    log_warning("the model has no type_map; its types are taken to be {}", fmt::join(joint, ", "));
  }
}

int count_types(std::span<const System> systems, const std::vector<std::string>& type_map) {
  datasets::check_type_count(type_map.size());
  if (!type_map.empty()) return static_cast<int>(type_map.size());
  std::int32_t highest = 0;
  for (const System& system : systems) {
    for (const Frame& frame : system.frames)
      highest = std::max(highest, std::ranges::max(frame.types));
  }
  if (highest >= kMaxTypes)
    throw Error("the data has type {}; at most {} types are possible", highest, kMaxTypes);
  return highest + 1;
}

std::string format_counts(const std::vector<std::int64_t>& counts) {
  return fmt::format("[{}]", fmt::join(counts, " "));
}

}  // namespace deepwell::cli
