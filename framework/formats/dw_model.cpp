#include "deepwell/formats/dw_model.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "deepwell/base/allowance.h"
#include "deepwell/base/log.h"
#include "deepwell/base/text.h"
#include "deepwell/formats/dw_file.h"

namespace deepwell {
namespace {

constexpr std::string_view kTrainingPrefix = "training.";

template <class T>
bool has_non_finite(const Array& array) {
  return array.dtype() == dtype_of<T>() &&
         !std::ranges::all_of(array.as<T>(), [](T value) { return std::isfinite(value); });
}

std::string prefix_of(const std::string& head) { return head.empty() ? "" : "heads." + head + "."; }

Record record_of(std::span<const Head> heads, const State& training) {
  Record record;
  std::map<const std::byte*, std::string> first_name;  // What heads share is written once.
  for (const Head& head : heads) {
    const Record own = serialize(head.model->settings(), *head.model);
    (head.name.empty() ? record.config["model"] : record.config["model"]["model_dict"][head.name]) =
        own.config;
    if (!head.origin.is_null()) record.config["origins"][head.name] = head.origin;
    for (const auto& [own_path, array] : own.state) {
      const std::string name = prefix_of(head.name) + own_path;
      const auto [first, is_new] = first_name.try_emplace(array.bytes().data(), name);
      if (is_new || array.size() == 0) {
        record.state[name] = array;
      } else {
        record.config["same_as"][name] = first->second;
      }
    }
  }
  for (const auto& [name, array] : training)
    record.state[std::string(kTrainingPrefix) + name] = array;
  check_finite(record.state);
  return record;
}

}  // namespace

ModelFile parse_model(std::string_view bytes, const std::string& head) {
  const Record record = parse_dw(bytes);
  if (record.config.contains("adapter")) {
    throw Error("it is an adapter; name its base as the model, and this file with --adapter");
  }
  const Json& section = record.config.at("model");
  const bool has_heads = !head_names(section).empty();
  if (!has_heads && !head.empty())
    throw Error("it is not a multi-task model, and has no head '{}'", head);
  const std::string chosen = has_heads ? find_head(section, head) : "";

  ModelFile file{.origin = record.config.value("origins", Json::object()).value(chosen, Json())};
  ModelSettings settings;
  Options::read(has_heads ? section.at("model_dict").at(chosen) : section,
                [&](Options& options) { settings.declare(options); });
  file.model = build_for_file(settings, bytes.size());
  const State targets = state_of(*file.model);
  const Json same_as = record.config.value("same_as", Json::object());
  State own;
  for (const auto& [path, array] : targets) {
    const std::string name = same_as.value(prefix_of(chosen) + path, prefix_of(chosen) + path);
    if (record.state.contains(name)) own[path] = record.state.at(name);
  }
  for (const auto& [name, array] : record.state) {
    if (name.starts_with(kTrainingPrefix)) {
      file.training[name.substr(kTrainingPrefix.size())] = array;
    } else if (!has_heads) {
      own[name] = array;
    }
  }
  copy_state(own, targets);
  return file;
}

std::unique_ptr<Model> build_for_file(const ModelSettings& settings, std::uintmax_t file_size) {
  Allowance allowance(file_size);
  const ArrayAccount account(&allowance);
  return settings.build();
}

void check_finite(const State& state) {
  for (const auto& [path, array] : state) {
    if (has_non_finite<float>(array) || has_non_finite<double>(array)) {
      throw Error("the array {} has numbers that are not finite", path);
    }
  }
}

void check_loaded(Model& model, const std::string& name) {
  check_finite(state_of(model));
  if (model.depends_on_atom_order()) {
    log_warning(
        "{}: as in DeePMD-kit, this model's results depend on the order of the atoms: an empty "
        "neighbour slot takes the type of the frame's first atom",
        name);
  }
}

std::string find_head(const Json& section, const std::string& head) {
  const std::vector<std::string> names = head_names(section);
  if (std::ranges::count(names, head) > 0) return head;
  const std::string wanted = lowercase(head.empty() ? "Default" : head);
  for (const std::string& name : names) {
    Json spellings = section.at("model_dict").at(name).value("model_branch_alias", Json());
    spellings.push_back(name);
    for (const Json& spelling : spellings) {
      if (lowercase(spelling.get<std::string>()) == wanted) return name;
    }
  }
  if (head.empty()) {
    throw Error("it has several heads; choose one with --head: {}", fmt::join(names, ", "));
  }
  throw Error("it has no head '{}', but {}", head, fmt::join(names, ", "));
}

std::vector<std::string> head_names(const Json& section) {
  std::vector<std::string> names;
  if (!section.contains("model_dict")) return names;
  for (const auto& [name, head] : section.at("model_dict").items()) names.push_back(name);
  return names;
}

void save_heads(const Path& path, std::span<const Head> heads, const State& training) {
  write_dw(path,
           within("not writing " + path.string(), [&] { return record_of(heads, training); }));
}

void save_model(const Path& path, Model& model, const State& training) {
  save_heads(path, std::array{Head{&model}}, training);
}

std::string model_bytes(std::span<const Head> heads) {
  std::string bytes;
  write_dw(record_of(heads, {}), [&](std::string_view part) { bytes += part; });
  return bytes;
}

}  // namespace deepwell
