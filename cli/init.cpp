#include <algorithm>
#include <set>

#include "deepwell/base/log.h"
#include "deepwell/cli/analysis.h"
#include "deepwell/cli/data.h"
#include "deepwell/datasets/type_maps.h"
#include "deepwell/datasets/writing.h"
#include "deepwell/formats/json_text.h"
#include "deepwell/train/sampler.h"

// The recipe. docs/performance.md has what it reaches.

namespace deepwell::cli {
namespace {

/// se_e2_a has a fitting network for each element. Past this many, they share one.
constexpr int kMostSeparateElements = 4;
constexpr std::int64_t kBatchAtoms = 128;
constexpr std::int64_t kEpochs = 10;
constexpr std::int64_t kFewestSteps = 3000;

constexpr std::string_view kRecipe = R"({
  "model": {
    "type_map": [],
    "descriptor": {
      "type": "se_e2_a", "sel": "auto:1.2", "rcut": 6.0, "rcut_smth": 0.5, "neuron": [25, 50, 100],
      "axis_neuron": 16, "type_one_side": true, "precision": "float32", "seed": 1
    },
    "fitting_net": {"neuron": [240, 240, 240], "resnet_dt": true, "precision": "float32", "seed": 1}
  },
  "optimizer": {"type": "SOAP", "weight_decay": 0.01},
  "learning_rate": {"type": "cosine", "start_lr": 0.03, "stop_lr_ratio": 0.002, "warmup_ratio": 0.03},
  "loss": {
    "start_pref_e": 2, "limit_pref_e": 20, "start_pref_f": 100, "limit_pref_f": 100,
    "start_pref_v": 1, "limit_pref_v": 2
  },
  "training": {"seed": 1, "disp_freq": 100, "save_freq": 1000}
})";

bool any_has(std::span<const System> systems, const Field& label) {
  return std::ranges::any_of(systems, [&](const System& system) {
    return std::ranges::any_of(system.frames,
                               [&](const Frame& frame) { return frame.find(label.name); });
  });
}

/// A model that cannot see one of these would learn the mean over it.
void check_plain(std::span<const System> systems) {
  for (const System& system : systems) {
    for (const char* name : {"fparam", "aparam", "spin", "charge_spin"}) {
      if (std::ranges::count(system.unread, name) == 0) continue;
      throw Error("{} has {}, which the model of init would not read; write the input by hand",
                  system.name, name);
    }
  }
}

void check_held_out(std::span<const System> validation, std::span<const System> training) {
  std::set<Path> trained;
  for (const System& system : training)
    trained.insert(std::filesystem::weakly_canonical(system.name));
  for (const System& system : validation) {
    if (trained.contains(std::filesystem::weakly_canonical(system.name)))
      throw Error("{} is also in the training data; list the other systems one by one",
                  system.name);
  }
}

std::int64_t steps_for(std::span<const System> systems) {
  std::int64_t batches = 0;
  for (const System& system : systems) {
    const std::int64_t frames = frames_for_atoms(system, kBatchAtoms);
    batches += (std::ssize(system.frames) + frames - 1) / frames;
  }
  return std::max(kFewestSteps, kEpochs * batches);
}

/// Relative paths hold only beside the working directory.
Json data_section(std::vector<std::string> locations, const Path& input) {
  for (std::string& location : locations) {
    if (input.has_parent_path()) location = std::filesystem::absolute(location).string();
  }
  return {{"systems", locations}, {"batch_size", fmt::format("auto:{}", kBatchAtoms)}};
}

void name_elements(Json& model, std::vector<System> systems, std::vector<std::string> type_map) {
  if (type_map.empty()) type_map = joint_type_map(systems);
  if (type_map.empty()) throw Error("the data does not name its elements; give --type-map");
  map_types(systems, type_map);
  model["type_map"] = type_map;
  if (std::ssize(type_map) <= kMostSeparateElements) return;
  model["descriptor"].update({{"type", "se_atten_v2"}, {"attn_layer", 0}});
  model["descriptor"].erase("type_one_side");
}

}  // namespace

void init(const InitArguments& arguments) {
  check_unused(arguments.output);
  const std::array labels{energy_label(), force_label(), virial_label()};
  std::vector<System> systems = read_all(arguments.data, labels);
  if (!any_has(systems, energy_label())) throw Error("no frame of the data has an energy");
  check_plain(systems);

  Json input = parse_json(kRecipe);
  input["model"]["descriptor"]["rcut"] = arguments.rcut;
  for (const auto& [label, letter] : {std::pair(force_label(), 'f'), {virial_label(), 'v'}}) {
    if (any_has(systems, label)) continue;
    log_info("no frame has a {}, so the loss leaves it out", label.name);
    for (const char* end : {"start", "limit"})
      input["loss"][fmt::format("{}_pref_{}", end, letter)] = 0;
  }
  Json& training = input["training"];
  training["numb_steps"] = arguments.steps.value_or(steps_for(systems));
  training["training_data"] = data_section(arguments.data, arguments.output);
  if (!arguments.validation.empty()) {
    training["validation_data"] = data_section(arguments.validation, arguments.output);
    std::vector<System> validation = read_all(arguments.validation, {});
    check_held_out(validation, systems);
    std::ranges::move(validation, std::back_inserter(systems));
  }
  name_elements(input["model"], std::move(systems), arguments.type_map);

  parse_input(input, arguments.output);
  write_file(arguments.output, input.dump(2) + "\n");
  log_info("wrote {}: {} for {} elements, and {} steps. `deepwell train` takes it",
           arguments.output, input["model"]["descriptor"]["type"].get<std::string>(),
           input["model"]["type_map"].size(), input["training"]["numb_steps"].get<std::int64_t>());
}

}  // namespace deepwell::cli
